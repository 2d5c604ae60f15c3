#include "base/subprocess.h"
#include "tests/support/database/test_database.h"
#include "tests/watching/night_fixture.h"

namespace gpufarm {
namespace {

using testing::HasSubstr;

class Gates : public Nights {
 protected:
  Gates() { Finished(Submit()->run().id()); }

  // The real command, with the current version as its head.
  Completed RunGate(const std::string& baseline = "main") {
    const v1::Endpoint farm = EndpointFor(v1::Access::submit);
    scratch_.Write("head.bundle", client_->Download(bundle_).value());
    return RunProgram({{ProgramPath("gpufarm"), "run", "head.bundle", "--wait", "--branch", "pr",
                        "--baseline", baseline, "--fail-on", "regression,anomaly", "--junit",
                        "junit.xml", "--summary", "summary.md"},
                       {{"GPUFARM_SERVER", farm.server()}, {"GPUFARM_TOKEN", farm.token()}},
                       scratch_.path()},
                      absl::Minutes(5))
        .value();
  }

  std::string Written(const char* file) const { return ReadFile(scratch_.path() / file).value(); }
};

TEST_F(Gates, FailOnASlowerHeadAndKeepItOutOfTheMainSeries) {
  Commit(120);
  const Completed gate = RunGate();
  EXPECT_EQ(gate.exit.code, 1) << gate.errors;
  EXPECT_THAT(gate.output, HasSubstr("the gate failed: 3 regressions"));
  EXPECT_THAT(Written("junit.xml"),
              testing::AllOf(HasSubstr(R"(tests="3" failures="3" errors="0")"),
                             HasSubstr("<failure message=\"duration_ns")));
  EXPECT_THAT(Written("summary.md"), HasSubstr("| regression | fill n=32 |"));
  EXPECT_EQ(
      QueryText(
          database_,
          "SELECT count(*) FROM series_points JOIN series ON id = series_id WHERE branch = ''"),
      "6");
}

TEST_F(Gates, PassWhenTheBoardIsSlowAndTheBaseIsAsBroken) {
  Commit(100, 50'001);
  board_.slowdown = 2;
  board_.crashing_batches = 100;
  const Completed gate = RunGate("1");
  EXPECT_EQ(gate.exit.code, 0) << gate.output << gate.errors;
  EXPECT_THAT(Written("junit.xml"), HasSubstr(R"(failures="0" errors="0" skipped="1")"));
}

TEST_F(Gates, JudgeACaseWithNoTimeByItsCounters) {
  board_.has_time = false;
  Commit(101);
  EXPECT_THAT(RunGate().output, HasSubstr("the gate passed: 0 regressions"));
  Commit(101, 90'000);
  EXPECT_THAT(RunGate().output, HasSubstr("the gate failed: 3 regressions"));
}

TEST_F(Gates, ExitDifferentlyForTheLabAndForBadUsage) {
  EXPECT_EQ(RunGate("no-such-branch").exit.code, 2);
  EXPECT_EQ(QueryText(database_, "SELECT count(*) FROM runs"), "1");
  board_.before_case = [](uint32_t, const StopFlag&) {
    return absl::UnavailableError("fell off the <bus>");
  };
  EXPECT_EQ(RunGate().exit.code, 3);
  EXPECT_THAT(Written("junit.xml"),
              testing::AllOf(HasSubstr(R"(errors="1")"), HasSubstr("fell off the &lt;bus&gt;")));
}

TEST_F(Gates, ANewerPushCancelsTheOlderOfItsBranchOnly) {
  board_.before_case = [](uint32_t, const StopFlag& stop) {
    stop.WaitFor(absl::Minutes(2));
    return absl::CancelledError();
  };
  Commit(101);
  const auto push = [&](const char* branch) {
    return Submit(absl::StrCat("baseline: 'main' provenance { branch: '", branch, "' }"))
        ->run()
        .id();
  };
  const int64_t older = push("pr-1");
  const int64_t other = push("pr-2");
  push("pr-1");
  const v1::Gate superseded = client_->Call(kGetGate, RunNumber(older)).value();
  ASSERT_EQ(superseded.runs_size(), 3);
  for (const v1::Run& run : superseded.runs())
    EXPECT_EQ(run.jobs(0).state(), v1::Progress::cancelled);
  EXPECT_NE(client_->Call(kGetRun, RunNumber(other))->jobs(0).state(), v1::Progress::cancelled);
}

}  // namespace
}  // namespace gpufarm
