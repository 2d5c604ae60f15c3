#include <atomic>
#include <thread>

#include "store/fleet/stranded.h"
#include "store/results/analyses.h"
#include "tests/store/store_fixture.h"

namespace gpufarm {
namespace {

constexpr RetryPolicy kTwoTries{2, absl::ZeroDuration()};

class Queue : public StoreTest {
 protected:
  void SetUp() override {
    StoreTest::SetUp();
    agent_ = Join("lab",
                  "devices { slot: 'cuda0' uuid: 'A' api: cuda } devices { slot: 'opencl0' uuid: "
                  "'A' api: opencl }"
                  "devices { slot: 'cuda1' uuid: 'B' api: cuda }");
  }

  int64_t agent_ = 0;
};

TEST_F(Queue, AGpuRunsOneJobAtATimeByPriorityThenAge) {
  const int64_t oldest = Submit(1);
  const int64_t newer = Submit(1);
  const int64_t urgent_under_opencl = Submit(2, 5);
  for (const int64_t expected : {urgent_under_opencl, oldest, newer}) {
    const std::vector<v1::Lease> leases = Lease(agent_);
    ASSERT_EQ(leases.size(), 1);
    EXPECT_EQ(leases[0].run_id(), expected);
    EXPECT_THAT(Lease(agent_), testing::IsEmpty());
    ASSERT_OK(End(leases[0], "", RetryPolicy{1, absl::ZeroDuration(), 9}));
  }
}

TEST_F(Queue, RacingCoordinatorsLeaseEachJobOnce) {
  Submit(1);
  Submit(3);
  const AgentSession session = Do(OpenSession, "lab", absl::Hours(1)).value();
  std::atomic<size_t> leased = 0;
  std::vector<std::thread> threads(6);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      leased += database_
                    .Transact([&](Transaction& tx) {
                      EXPECT_TRUE(LockSessions(tx, {session}).value());
                      return LeaseJobs(tx, {agent_}, absl::Hours(1));
                    })
                    .value()[agent_]
                    .size();
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(leased, 2);
}

TEST_F(Queue, ASecondAttemptDoesWhatIsLeftAndTheFirstCannotOverwriteIt) {
  const int64_t run = Submit(1);
  const v1::Lease first = Lease(agent_, absl::ZeroDuration()).at(0);
  ASSERT_OK(Store(first, 0));
  ASSERT_OK(Do(EndExpiredAttempts, kTwoTries));
  EXPECT_EQ(JobOf(run).error(), "the agent stopped answering");

  const v1::Lease second = Lease(agent_).at(0);
  ASSERT_EQ(second.work().steps(0).items_size(), 1);
  EXPECT_EQ(second.work().steps(0).items(0).position(), 1);
  ASSERT_OK(Store(second, 1, "notes: 'newer'"));
  ASSERT_OK(Store(first, 1, "notes: 'late'"));
  EXPECT_THAT(Renew(agent_, {first.attempt(), second.attempt()}),
              testing::ElementsAre(first.attempt()));

  ASSERT_OK(End(first, "error: 'late'", kTwoTries));
  EXPECT_EQ(JobOf(run).state(), v1::Progress::running);
  ASSERT_OK(End(second, "", kTwoTries));
  EXPECT_EQ(Do(LoadResultsOfRun, run)->at(1).measurement().notes(0), "newer");
  EXPECT_EQ(JobOf(run).state(), v1::Progress::done);
  EXPECT_EQ(Do(LoadRun, run)->state(), v1::Progress::analysing);
  EXPECT_EQ(QueryText(database_, "SELECT count(*) FROM queue"), "0");
}

TEST_F(Queue, ARenewedLeaseDoesNotExpire) {
  const int64_t run = Submit(1);
  const v1::Lease lease = Lease(agent_, absl::ZeroDuration()).at(0);
  ASSERT_THAT(Renew(agent_, {lease.attempt()}), testing::IsEmpty());
  ASSERT_OK(Do(EndExpiredAttempts, kTwoTries));
  ASSERT_OK(Do(EndForgottenAttempts, agent_, std::vector{lease.attempt()}, true, kTwoTries));
  EXPECT_EQ(JobOf(run).state(), v1::Progress::running);
  ASSERT_OK(Do(EndForgottenAttempts, agent_, std::vector<std::string>{}, true,
               RetryPolicy{2, absl::Hours(1)}));
  EXPECT_EQ(JobOf(run).state(), v1::Progress::queued);
  EXPECT_THAT(Lease(agent_), testing::IsEmpty()) << "it must wait out the delay";
}

TEST_F(Queue, AJobFailsWithItsLastAttemptsError) {
  const int64_t run = Submit(1);
  ASSERT_OK(End(Lease(agent_).at(0), "", kTwoTries));
  EXPECT_EQ(JobOf(run).error(), "2 of its cases gave no result");
  ASSERT_OK(End(Lease(agent_).at(0), "error: 'disk full'", kTwoTries));
  EXPECT_EQ(JobOf(run).state(), v1::Progress::failed);
  EXPECT_EQ(JobOf(run).error(), "disk full");
}

TEST_F(Queue, JobsDoNotWaitForeverForADeviceThatIsGone) {
  const int64_t kept = Submit(1);
  const int64_t stranded = Submit(3);
  Join("lab", "devices { slot: 'cuda0' uuid: 'A' api: cuda }");
  EXPECT_THAT(Do(LockStrandedJobs, absl::Hours(1), absl::Hours(1), kTwoTries).value(),
              testing::IsEmpty());
  ASSERT_OK_AND_ASSIGN(const std::vector<StrandedJob> jobs,
                       Do(LockStrandedJobs, absl::Hours(1), absl::ZeroDuration(), kTwoTries));
  ASSERT_EQ(jobs.size(), 1);
  ASSERT_OK(Do(FailStrandedJob, jobs[0]));
  EXPECT_EQ(JobOf(stranded).error(), "the device is offline: no agent reports it any more");
  EXPECT_EQ(JobOf(kept).state(), v1::Progress::queued);
}

TEST_F(Queue, AGpuKeepsItsIdWhenItMovesToAnotherHost) {
  Join("bench", "devices { slot: 'cuda0' uuid: 'B' api: cuda }");
  ASSERT_OK_AND_ASSIGN(const std::vector<v1::Device> devices, Do(LoadDevices, std::nullopt));
  ASSERT_EQ(devices.size(), 3);
  EXPECT_EQ(devices[2].name(), "bench/cuda0");
  EXPECT_TRUE(devices[2].online());
}

TEST_F(Queue, AnAnalysisThatIsAskedForAgainMeanwhileRunsAgain) {
  const int64_t run = Submit(1);
  ASSERT_OK(Do(CancelJobs, run));
  const AnalysisClaim lapsed = Do(ClaimAnalysis, "a", absl::ZeroDuration()).value().value();
  const AnalysisClaim held = Do(ClaimAnalysis, "b", absl::Hours(1)).value().value();
  EXPECT_FALSE(Do(ClaimAnalysis, "c", absl::Hours(1)).value());
  AnalysisOutcome outcome;
  outcome.findings = {FromText<v1::Finding>("kind: anomaly")};
  ASSERT_OK(Do(FinishAnalysis, lapsed, outcome));
  EXPECT_EQ(Do(LoadRun, run)->anomalies(), 0);

  ASSERT_OK(Do(RequestAnalysis, run));
  ASSERT_OK(Do(FinishAnalysis, held, outcome));
  EXPECT_EQ(Do(LoadRun, run)->state(), v1::Progress::analysing);
  ASSERT_OK(Do(FinishAnalysis, Do(ClaimAnalysis, "c", absl::Hours(1)).value().value(), outcome));
  EXPECT_EQ(Do(LoadRun, run)->state(), v1::Progress::cancelled);
  EXPECT_EQ(Do(LoadRun, run)->anomalies(), 1);
}

}  // namespace
}  // namespace gpufarm
