#pragma once

#include "store/fleet/attempts.h"
#include "store/fleet/devices.h"
#include "store/fleet/leases.h"
#include "store/fleet/queue.h"
#include "store/results/results.h"
#include "store/results/runs.h"
#include "store/schema.h"
#include "tests/support/database/test_database.h"
#include "tests/support/matchers.h"

namespace gpufarm {

// A migrated database, and short ways to fill it.
class StoreTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(Migrate(database_)); }

  // Calls a function of store/ in a transaction of its own.
  template <typename Function, typename... Arguments>
  auto Do(const Function& function, const Arguments&... arguments) {
    return database_.Transact([&](Transaction& tx) { return function(tx, arguments...); });
  }

  int64_t Join(const std::string& name, const std::string& devices) {
    const int64_t agent = Do(OpenSession, name, absl::Hours(1))->agent_id;
    EXPECT_OK(Do(RegisterDevices, agent,
                 FromText<v1::Hello>(absl::StrCat("name: '", name, "' ", devices))));
    return agent;
  }

  // A run with one job of two cases.
  int64_t Submit(int64_t device_id, int priority = 0, const NewRun& run = {}) {
    const int64_t run_id = Do(CreateRun, run).value();
    const auto work =
        FromText<v1::Work>("steps { items { position: 0 } items { position: 1 case_index: 1 } }");
    EXPECT_OK(Do(EnqueueJob, run_id, device_id, work, priority));
    return run_id;
  }

  std::vector<v1::Lease> Lease(int64_t agent, absl::Duration lease = absl::Hours(1)) {
    return Do(LeaseJobs, std::vector{agent}, lease).value()[agent];
  }

  // Returns those that are left with no lease.
  std::vector<std::string> Renew(int64_t agent, const std::vector<std::string>& attempts) {
    return Do(RenewLeases, NamedAttempts{{agent, attempts}}, absl::Hours(1)).value()[agent];
  }

  absl::Status Store(const v1::Lease& lease, uint32_t position,
                     const std::string& measurement = "") {
    return database_.Transact([&](Transaction& tx) -> absl::Status {
      ASSIGN_OR_RETURN(const auto jobs, HoldJobs(tx, {lease.attempt()}));
      if (!jobs[0].holds_job) return absl::FailedPreconditionError("it no longer holds its job");
      return AddResult(tx, {jobs[0].job_id, position, lease.attempt(), position, std::nullopt,
                            FromText<v1::Measurement>(measurement)});
    });
  }

  // `end` is the text of an AttemptEnd.
  absl::Status End(const v1::Lease& lease, const std::string& end = "",
                   const RetryPolicy& retry = {}) {
    return Do(EndAttempts, std::vector{ReportedEnd{lease.attempt(), FromText<v1::AttemptEnd>(end)}},
              retry);
  }

  v1::Job JobOf(int64_t run_id) { return Do(LoadRun, run_id)->jobs(0); }

  Database database_{NewDatabaseUrl(), 8};
};

}  // namespace gpufarm
