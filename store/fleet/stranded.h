#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "store/fleet/retry_policy.h"
#include "store/sql/database.h"

namespace gpufarm {

// A waiting job whose device cannot take it.
struct StrandedJob {
  int64_t job_id = 0;
  int64_t run_id = 0;
  int64_t device_id = 0;
  // Another device of the model may do it.
  bool movable = false;
  // It must move or fail now.
  bool hopeless = false;
  // The device's state, for people.
  std::string reason;
};

// Locks some of them. A job is hopeless if its device is retired, or has been offline or held for
// `patience` of its working hours. One that may move is stranded once its device has been of no use
// for `blip`, unless a lost attempt may yet bring its results.
absl::StatusOr<std::vector<StrandedJob>> LockStrandedJobs(Transaction& tx, absl::Duration blip,
                                                          absl::Duration patience,
                                                          const RetryPolicy& retry);

// Results stay with the device that gave them: if there are any, the job ends with those, and the
// cases that are left become a new job.
absl::Status MoveJob(Transaction& tx, const StrandedJob& job, int64_t device_id);
absl::Status FailStrandedJob(Transaction& tx, const StrandedJob& job);

// Coordinators beat the pulse, and a gap in it is an outage of the farm itself.
absl::Status BeatPulse(Transaction& tx, absl::Duration longest_gap);
// Whether the farm has been up for all of the last `span`, so that silence is an agent's own.
absl::StatusOr<bool> PulseIsSteady(Transaction& tx, absl::Duration longest_gap,
                                   absl::Duration span);

}  // namespace gpufarm
