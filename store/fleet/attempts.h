#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/agent.pb.h"
#include "store/fleet/retry_policy.h"
#include "store/sql/database.h"

namespace gpufarm {

// How attempts end. One whose lease runs out is only "lost": its agent may be measuring still, and
// nothing is held against job or board until the agent has said what became of it.

struct AttemptStanding {
  // 0 if there is no such attempt.
  int64_t job_id = 0;
  // Whether it may store results: it has the lease or is lost, and the job is neither done,
  // cancelled nor on another device.
  bool holds_job = false;
  // The token that its agent belongs to, if any.
  std::string owner;
  std::string device_model;
  v1::Work work;
};

// Locks the attempts' jobs for their results. The reply is in the order of `attempts`.
absl::StatusOr<std::vector<AttemptStanding>> HoldJobs(Transaction& tx,
                                                      const std::vector<std::string>& attempts);

struct ReportedEnd {
  std::string attempt;
  v1::AttemptEnd end;
};

// A job is done if every case has a result, even if it had been given up. Otherwise it waits for
// another attempt, or fails at its last allowed fault. Repeating an end changes nothing.
absl::Status EndAttempts(Transaction& tx, const std::vector<ReportedEnd>& ends,
                         const RetryPolicy& retry);

// Ends the agent's attempts that are not among those that it `kept`. If it has `restarted` they
// crashed; if not, their leases never reached it.
absl::Status EndForgottenAttempts(Transaction& tx, int64_t agent_id,
                                  const std::vector<std::string>& kept, bool restarted,
                                  const RetryPolicy& retry);

// Takes jobs back from the attempts whose leases have run out.
absl::Status EndExpiredAttempts(Transaction& tx, const RetryPolicy& retry);

// Locks each job's row of the queue or, if it has none, the job.
absl::Status LockJobsOfAttempts(Transaction& tx, const std::vector<std::string>& attempts);

}  // namespace gpufarm
