#include "coordinator/gates/verdict.h"

#include <limits>
#include <set>

#include "absl/algorithm/container.h"
#include "base/quantile.h"
#include "base/status.h"
#include "coordinator/scheduling/reruns.h"
#include "coordinator/watching/watched_metrics.h"
#include "proto/parts.h"
#include "store/results/analyses.h"
#include "store/results/runs.h"
#include "store/watching/gates.h"

namespace gpufarm {
namespace {

using Check = v1::Gate::Check;

struct GateSides {
  const Version& base;
  const Version& head;
  const Readings& readings;
};

// As for alerts, the time decides if it moved; if not, the counters do.
Check::Verdict CompareMetrics(const GateSides& sides, int64_t device_id, Check& check) {
  Check::Verdict by_time = Check::same;
  std::set<Check::Verdict> by_counters;
  for (const std::string& metric : WatchedMetrics()) {
    const std::vector<double> base =
        sides.readings.Values(device_id, sides.base.hash(), check.case_(), metric);
    const std::vector<double> head =
        sides.readings.Values(device_id, sides.head.hash(), check.case_(), metric);
    if (base.empty() || head.empty()) continue;
    const Difference difference =
        CompareInTurn(base, head, SensitivityOf(metric, sides.head.bundle().min_change()));
    Check::Verdict verdict = difference == Difference::kSame ? Check::same : Check::unknown;
    if (difference == Difference::kLower || difference == Difference::kHigher) {
      verdict =
          IsWorse(metric, MedianOf(base), MedianOf(head)) ? Check::regression : Check::improvement;
      check.add_changes(ChangeText(metric, MedianOf(base), MedianOf(head)));
    }
    if (metric == kTimeMetric) {
      by_time = verdict;
    } else {
      by_counters.insert(verdict);
    }
  }
  if (by_time == Check::regression || by_time == Check::improvement) return by_time;
  if (by_counters.count(Check::regression) > 0) return Check::regression;
  return by_counters.count(Check::improvement) > 0 && by_time == Check::same ? Check::improvement
                                                                             : by_time;
}

Check::Verdict CheckCase(const GateSides& sides, int64_t device_id, Check& check) {
  const v1::Case& id = check.case_();
  if (const auto times = sides.readings.Values(device_id, sides.base.hash(), id, kTimeMetric);
      !times.empty())
    check.set_base_ns(MedianOf(times));
  if (const auto times = sides.readings.Values(device_id, sides.head.hash(), id, kTimeMetric);
      !times.empty())
    check.set_head_ns(MedianOf(times));
  const v1::Measurement* base = sides.readings.First(device_id, sides.base.hash(), id);
  const v1::Measurement* head = sides.readings.First(device_id, sides.head.hash(), id);
  if (base == nullptr || head == nullptr || base->outcome() != v1::Measurement::ok)
    return Check::not_compared;
  if (sides.base.HasSameCode(sides.head, id)) return Check::same;
  if (head->outcome() == v1::Measurement::ok || check.has_head_ns())
    return CompareMetrics(sides, device_id, check);
  check.add_changes(absl::StrCat("it no longer runs: ", head->error()));
  return Check::regression;
}

absl::Status AddNewFindings(Transaction& tx, const GateRuns& runs, const GateSides& sides,
                            v1::Gate& gate) {
  constexpr int kAll = std::numeric_limits<int>::max();
  ASSIGN_OR_RETURN(const std::vector<v1::Finding> of_base, LoadFindings(tx, runs.base, 0, kAll));
  ASSIGN_OR_RETURN(const std::vector<v1::Finding> of_head, LoadFindings(tx, runs.head, 0, kAll));
  std::set<std::tuple<int, std::string, std::string, std::string>> old;
  for (const v1::Finding& finding : of_base) {
    for (const std::string& device : finding.devices())
      old.emplace(finding.kind(), finding.cause(), finding.kernel(), device);
  }
  // What shows in a kernel that did not change is the board's doing, not the head's.
  std::set<std::string> changed_kernels;
  for (const v1::CaseSpec& spec : sides.head.bundle().cases()) {
    if (!sides.base.HasSameCode(sides.head, spec.id())) changed_kernels.insert(spec.id().kernel());
  }
  for (const v1::Finding& finding : of_head) {
    const bool is_new = absl::c_any_of(finding.devices(), [&](const std::string& device) {
      return old.count({finding.kind(), finding.cause(), finding.kernel(), device}) == 0;
    });
    const bool changed = changed_kernels.count(finding.kernel()) +
                             changed_kernels.count(WholeName(finding.kernel())) >
                         0;
    if (is_new && changed) *gate.add_new_findings() = finding;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Gate> JudgeGate(const Call& call, const v1::RunRequest& request) {
  v1::Gate gate;
  ASSIGN_OR_RETURN(*gate.mutable_head(), LoadRun(call.tx, request.id()));
  ASSIGN_OR_RETURN(const std::optional<GateRuns> runs, FindGate(call.tx, gate.head().id()));
  if (!runs)
    return absl::NotFoundError(
        absl::StrCat("run ", gate.head().id(), " was not submitted with a baseline"));
  gate.set_baseline_run(runs->baseline);
  for (const int64_t run_id : {runs->head, runs->base, runs->trial}) {
    if (run_id == 0) continue;
    ASSIGN_OR_RETURN(*gate.add_runs(), LoadRun(call.tx, run_id));
  }
  if (absl::c_any_of(gate.runs(),
                     [](const v1::Run& run) { return run.state() != v1::Progress::done; }))
    return gate;

  Readings readings;
  for (const v1::Run& run : gate.runs()) RETURN_IF_ERROR(readings.AddRun(call.tx, run.id()));
  RunVersions versions(call);
  ASSIGN_OR_RETURN(const RunVersion* head, versions.Of(runs->head));
  ASSIGN_OR_RETURN(const RunVersion* base, versions.Of(runs->base));
  const GateSides sides{base->version, head->version, readings};
  for (const v1::Job& job : gate.head().jobs()) {
    for (const v1::CaseSpec& spec : sides.head.bundle().cases()) {
      for (const v1::Case& id : readings.WithParts(job.device_id(), sides.head.hash(), spec.id())) {
        Check& check = *gate.add_checks();
        check.set_device(job.device());
        *check.mutable_case_() = id;
        check.set_verdict(CheckCase(sides, job.device_id(), check));
      }
    }
  }
  RETURN_IF_ERROR(AddNewFindings(call.tx, *runs, sides, gate));
  return gate;
}

}  // namespace gpufarm
