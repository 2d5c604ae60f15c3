#include "store/results/analyses.h"
#include "store/results/simulations.h"
#include "tests/store/store_fixture.h"

namespace gpufarm {
namespace {

using testing::ElementsAre;

// Six agents with a device each, and a run that has a job of one case on each.
class Batches : public StoreTest {
 protected:
  void SetUp() override {
    StoreTest::SetUp();
    std::vector<NewJob> jobs;
    for (int device = 1; device <= 6; ++device) {
      agents_.push_back(Join(absl::StrCat("board", device), "devices { slot: 'cuda0' }"));
      jobs.push_back({device, FromText<v1::Work>("steps { items {} }")});
    }
    run_ = Do(CreateRun, NewRun()).value();
    ASSERT_OK(Do(EnqueueJobs, run_, jobs, 0));
    for (const auto& [agent, leases] :
         Do(LeaseJobs, agents_, absl::Hours(1)).value_or(LeasesByAgent())) {
      ASSERT_EQ(leases.size(), 1);
      EXPECT_EQ(leases[0].device().host(), absl::StrCat("board", agent));
      leases_.push_back(leases[0]);
    }
    ASSERT_EQ(leases_.size(), agents_.size());
  }

  void Finish(size_t job) {
    ASSERT_OK(Store(leases_[job], 0));
    ASSERT_OK(End(leases_[job]));
  }
  std::optional<AnalysisClaim> Claim() {
    return Do(ClaimAnalysis, "judge", absl::Hours(1)).value();
  }

  using LeasesByAgent = std::map<int64_t, std::vector<v1::Lease>>;
  std::vector<int64_t> agents_;
  int64_t run_ = 0;
  std::vector<v1::Lease> leases_;
};

TEST_F(Batches, AResultThatComesTwiceInOneIsStoredOnce) {
  const auto result = [](int64_t job, const std::string& text) {
    return NewResult{job, 0, std::nullopt, 0, std::nullopt, FromText<v1::Measurement>(text)};
  };
  const std::vector results = {
      result(1, "metrics { key: 'a' value: 1 } parts { part: 'first' }"),
      result(2, "metrics { key: 'a' value: 2 } metrics { key: 'b' value: 3 }"),
      result(1, "metrics { key: 'a' value: 4 } parts { part: 'second' }")};
  EXPECT_THAT(Do(AddResults, results).value(), ElementsAre(1, 2, 0));
  EXPECT_EQ(QueryText(database_, "SELECT string_agg(kernel, ' ') FROM cases WHERE kernel <> ''"),
            "/first");
  EXPECT_EQ(QueryText(database_,
                      R"(SELECT string_agg(concat(device_id, metric, value), ' ' ORDER BY value)
      FROM series_points JOIN series ON id = series_id)"),
            "1a1 2a2 2b3");
}

TEST_F(Batches, EachEndHasItsOwnOutcome) {
  for (const size_t job : {0, 2, 4}) ASSERT_OK(Store(leases_[job], 0));
  std::vector<ReportedEnd> ends;
  for (const size_t job : {0, 1, 1, 2, 0, 3, 4}) ends.push_back({leases_[job].attempt(), {}});
  ASSERT_OK(Do(EndAttempts, ends, RetryPolicy()));
  EXPECT_EQ(QueryText(database_, "SELECT string_agg(state, ' ' ORDER BY id) FROM jobs"),
            "done queued done queued done running");
  EXPECT_EQ(QueryText(database_, "SELECT string_agg(faults::text, '' ORDER BY id) FROM devices"),
            "010100");
}

TEST_F(Batches, AnAgentThatNamesAnothersAttemptCostsItNothing) {
  const std::string attempt = leases_[0].attempt();
  EXPECT_EQ(Do(RenewLeases, NamedAttempts{{agents_[0], {attempt}}, {agents_[1], {attempt}}},
               absl::Hours(1))
                .value(),
            (NamedAttempts{{agents_[1], {attempt}}}));
}

TEST_F(Batches, ALargeRunRestsBetweenAnalysesUntilItsLastJobEnds) {
  EXPECT_EQ(QueryText(database_, "SELECT analysis_pause(id) FROM runs"), "00:00:00.06");
  EXPECT_EQ(QueryText(database_, "UPDATE jobs SET cases = 100000 WHERE id = 6 RETURNING 1"), "1");
  Finish(0);
  EXPECT_FALSE(Claim());
  EXPECT_EQ(QueryText(database_, "UPDATE analysis_queue SET due_at = now() RETURNING 1"), "1");
  const AnalysisClaim interim = Claim().value();
  Finish(1);
  ASSERT_OK(Do(FinishAnalysis, interim, AnalysisOutcome()));
  for (const size_t job : {2, 3, 4}) Finish(job);
  EXPECT_FALSE(Claim());
  ASSERT_OK(Do(CancelJobs, run_));
  EXPECT_TRUE(Claim());
}

TEST_F(Batches, SimulationsAreSharedOutOnceAndOutliveTheirWorker) {
  ASSERT_OK(Do(CachePrediction, "cached", v1::Prediction()));
  const SimulationBatch wanted{
      "bundle", {"a", "cached", "b", "c"}, std::vector<v1::PredictionRequest>(4)};
  ASSERT_OK(Do(OfferSimulations, wanted));
  ASSERT_OK(Do(OfferSimulations, wanted));
  const auto claim = [&](const char* worker, absl::Duration hold) {
    return Do(ClaimSimulations, worker, std::nullopt, 2, hold).value().keys;
  };
  EXPECT_THAT(claim("one", absl::Hours(1)), ElementsAre("a", "b"));
  EXPECT_THAT(claim("dies", absl::ZeroDuration()), ElementsAre("c"));
  EXPECT_THAT(claim("two", absl::Hours(1)), ElementsAre("c"));
  EXPECT_THAT(claim("three", absl::Hours(1)), ElementsAre());
}

}  // namespace
}  // namespace gpufarm
