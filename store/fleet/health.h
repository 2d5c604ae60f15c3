#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "proto/agent.pb.h"
#include "store/fleet/retry_policy.h"
#include "store/sql/database.h"

namespace gpufarm {

// A device that is held gets no job. Whatever held it, only a health job lets it go.

absl::Status RecordSuccesses(Transaction& tx, const std::vector<int64_t>& device_ids);
// Holds it at the last of the faults in a row that the policy allows.
absl::Status RecordFault(Transaction& tx, int64_t device_id, const std::string& error,
                         const RetryPolicy& retry);

// Trouble holds the device, and its end makes the health job due.
absl::Status RecordVitals(Transaction& tx, int64_t agent_id, const v1::Vitals& vitals);

// By agent, its devices whose health job is due. It is due again after `patience` with no outcome.
absl::StatusOr<std::map<int64_t, std::vector<int64_t>>> TakeDueHealthJobs(
    Transaction& tx, const std::vector<int64_t>& agent_ids, absl::Duration patience);
// With no error it lets the device go, unless its agent reports trouble. An error holds it.
absl::Status RecordHealthJob(Transaction& tx, int64_t device_id, const std::string& error,
                             const RetryPolicy& retry);

struct HoldNews {
  int64_t device_id = 0;
  std::string device;
  // Empty once the hold is over.
  std::string cause;
  std::string reason;
};
// Each hold once when it becomes worth an alert, and once when that is over. It is worth one when a
// health job has failed, or when it has cost the device `patience` of its working hours.
absl::StatusOr<std::vector<HoldNews>> TakeHoldNews(Transaction& tx, absl::Duration patience);

}  // namespace gpufarm
