// How soon a job starts and how fast trivial ones go through, against Slurm on the same machine.
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/quantile.h"
#include "base/status.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "tests/bench/running_farm.h"
#include "tests/bench/scorecard.h"
#include "tests/support/paths.h"

namespace gpufarm {
namespace {

constexpr int kStarts = 21;
constexpr int kJobs = 300;
constexpr int kSlots = 32;

constexpr const char* kTellTheTime = R"(
[[program]]
name = "clock"
command = ["date", "+%s%N"]
api = "none"
repeats = 1
)";

// By default it lets up to three seconds pass between looks at new jobs.
constexpr const char* kQuickSlurm = "SchedulerParameters=batch_sched_delay=0";

struct BatchTimes {
  double ended_ns = 0;
  double analysed_ns = 0;
  double first_ended_ns = 0;
};

struct DispatchTimes {
  double median_start_ns = 0;
  // If each job is submitted alone, and if they go in bulk.
  BatchTimes singly = {};
  BatchTimes in_bulk = {};
};

absl::StatusOr<double> StartOfOneJob(const RunningFarm& farm, const std::string& bundle,
                                     const std::string& selector) {
  const int64_t submitted = absl::GetCurrentTimeNanos();
  ASSIGN_OR_RETURN(const int64_t run_id, farm.Submit(bundle, selector));
  absl::SleepFor(absl::Milliseconds(100));
  RETURN_IF_ERROR(farm.Await(run_id));
  v1::ListResultsRequest request;
  request.mutable_filter()->set_run_id(run_id);
  ASSIGN_OR_RETURN(const v1::ResultList list, farm.client().Call(kListResults, request));
  ASSIGN_OR_RETURN(const std::string log,
                   farm.client().Download(list.results(0).measurement().artifacts(0).hash()));
  int64_t started = 0;
  if (!absl::SimpleAtoi(log, &started)) return absl::DataLossError("the job printed " + log);
  return started - submitted;
}

// Submits a run for each of the selectors, and counts until the last result is stored. It does so
// three times, each once all is analysed, and gives the medians.
absl::StatusOr<BatchTimes> TimeRuns(const RunningFarm& farm, const std::string& bundle,
                                    const std::vector<std::string>& selectors) {
  std::vector<double> ended_ns;
  std::vector<double> analysed_ns;
  for (int repeat = 0; repeat < 3; ++repeat) {
    const Stopwatch submitted;
    std::vector<int64_t> runs;
    for (const std::string& selector : selectors) {
      ASSIGN_OR_RETURN(runs.emplace_back(), farm.Submit(bundle, selector));
    }
    // Each slot works in order, so its last run ends last. The oldest run is analysed first.
    for (size_t i = runs.size() - std::min<size_t>(runs.size(), kSlots); i < runs.size(); ++i)
      RETURN_IF_ERROR(farm.Await(runs[i], v1::Progress::analysing));
    ended_ns.push_back(absl::ToDoubleNanoseconds(submitted.Elapsed()));
    RETURN_IF_ERROR(farm.Await(runs.back()));
    analysed_ns.push_back(absl::ToDoubleNanoseconds(submitted.Elapsed()));
    for (const int64_t run_id : runs) RETURN_IF_ERROR(farm.Await(run_id));
  }
  return BatchTimes{MedianOf(ended_ns), MedianOf(analysed_ns), ended_ns[0]};
}

absl::StatusOr<DispatchTimes> TimeGpufarm() {
  const std::string slots = absl::StrJoin(std::vector<std::string>(kSlots, "basic"), " ");
  ASSIGN_OR_RETURN(const auto farm,
                   RunningFarm::Start({"--allow-commands"}, {{"POCL_DEVICES", slots}}));
  v1::ListDevicesRequest of_pocl;
  of_pocl.add_selectors("arch=cpu");
  ASSIGN_OR_RETURN(const v1::DeviceList list, farm->client().Call(kListDevices, of_pocl));
  if (list.devices_size() != kSlots) return absl::UnavailableError("PoCL did not give 32 devices");
  const auto slot = [&](int job) { return absl::StrCat("id=", list.devices(job % kSlots).id()); };
  ASSIGN_OR_RETURN(const std::string bundle, farm->AddSuite(kTellTheTime));

  std::vector<double> starts;
  for (int i = 0; i < kStarts; ++i) {
    ASSIGN_OR_RETURN(starts.emplace_back(), StartOfOneJob(*farm, bundle, slot(i)));
  }
  DispatchTimes times{MedianOf(starts)};

  std::vector<std::string> singly;
  std::vector<std::string> in_bulk;
  for (int i = 0; i < kJobs; ++i) {
    singly.push_back(slot(i));
    if (i % kSlots == 0) {
      in_bulk.push_back(slot(i));
    } else {
      absl::StrAppend(&in_bulk.back(), "|", list.devices(i % kSlots).id());
    }
  }
  ASSIGN_OR_RETURN(times.singly, TimeRuns(*farm, bundle, singly));
  ASSIGN_OR_RETURN(times.in_bulk, TimeRuns(*farm, bundle, in_bulk));
  return times;
}

absl::StatusOr<DispatchTimes> TimeSlurm() {
  ASSIGN_OR_RETURN(const Completed done,
                   RunProgram({{SourcePath("tests/deploy/with_slurm.sh"),
                                SourcePath("tests/bench/slurm_peer.sh"), absl::StrCat(kStarts),
                                absl::StrCat(kJobs)},
                               {{"CPUS", absl::StrCat(kSlots)}, {"SETTINGS", kQuickSlurm}}},
                              absl::Minutes(10)));
  if (!done.exit.ok()) return absl::UnavailableError("Slurm: " + done.errors);
  std::vector<double> lines;
  for (const absl::string_view line : absl::StrSplit(done.output, '\n', absl::SkipEmpty()))
    lines.push_back(std::stod(std::string(line)));
  return DispatchTimes{
      MedianOf(absl::MakeSpan(lines).first(kStarts)), {lines.at(kStarts)}, {lines.at(kStarts + 1)}};
}

absl::Status MeasureDispatch(Scorecard& card) {
  const std::string start = "submit to start, against Slurm";
  const std::string singly = "300 trivial jobs on 32 slots: 300 runs, against 300 sbatch";
  const std::string in_bulk = "300 trivial jobs on 32 slots: 10 runs, against one array";
  if (!FindOnPath("sbatch").ok()) {
    for (const std::string& what : {start, singly, in_bulk})
      card.Skip(what, "Slurm is not installed");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const DispatchTimes own, TimeGpufarm());
  ASSIGN_OR_RETURN(const DispatchTimes peer, TimeSlurm());
  const auto compare = [&](const std::string& what, double ours, double theirs, double target) {
    card.AtLeast(what, theirs / ours, target, "x",
                 FormatNanoseconds(ours) + " against " + FormatNanoseconds(theirs));
  };
  compare(start, own.median_start_ns, peer.median_start_ns, 20);
  const auto compare_batch = [&](const std::string& what, const BatchTimes& ours,
                                 const BatchTimes& theirs) {
    compare(what, ours.ended_ns, theirs.ended_ns, 5);
    card.Note("the first of three; until all is analysed",
              FormatNanoseconds(ours.first_ended_ns) + "; " + FormatNanoseconds(ours.analysed_ns));
  };
  compare_batch(singly, own.singly, peer.singly);
  compare_batch(in_bulk, own.in_bulk, peer.in_bulk);
  return absl::OkStatus();
}

}  // namespace
}  // namespace gpufarm

int main(int argc, char** argv) {
  return gpufarm::RunBenchmark("Times small jobs against Slurm.", gpufarm::MeasureDispatch, argc,
                               argv);
}
