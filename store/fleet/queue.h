#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "proto/agent.pb.h"
#include "store/sql/database.h"

namespace gpufarm {

// The jobs that have not ended; leases.h and attempts.h have what runs them. A job runs at least
// once, and each of its positions keeps the first result that arrives. All times are the
// database's.

struct NewJob {
  int64_t device_id = 0;
  v1::Work work;
};

// Their share, deadline and freedom to move are their run's.
absl::Status EnqueueJobs(Transaction& tx, int64_t run_id, const std::vector<NewJob>& jobs,
                         int priority);
absl::Status EnqueueJob(Transaction& tx, int64_t run_id, int64_t device_id, const v1::Work& work,
                        int priority);

// Removes the items whose positions are `unwanted`, and returns how many are left.
int RemoveItems(v1::Work& work, const std::function<bool(uint32_t position)>& unwanted);

// `work` without the positions that have a result.
absl::StatusOr<v1::Work> WorkLeft(Transaction& tx, int64_t job_id, v1::Work work);

// Ends jobs whose rows of the queue the caller has locked, as "done", "failed" or "cancelled". An
// attempt that is under way is revoked.
absl::Status EndJobs(Transaction& tx, const std::vector<int64_t>& job_ids, const char* state,
                     const std::string& error);
absl::Status EndJob(Transaction& tx, int64_t job_id, const char* state, const std::string& error);

// Ends the run's open jobs. Results that have arrived stay.
absl::Status CancelJobs(Transaction& tx, int64_t run_id);

// Each fails waiting jobs, and gives as their error what they were waiting for.
absl::Status FailOverdueJobs(Transaction& tx);
absl::Status FailWaitingJobs(Transaction& tx, int64_t run_id);

}  // namespace gpufarm
