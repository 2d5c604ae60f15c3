#include "coordinator/gates/opening.h"

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "coordinator/scheduling/reruns.h"
#include "store/fleet/queue.h"
#include "store/results/runs.h"
#include "store/watching/gates.h"

namespace gpufarm {
namespace {

// After the first measurement of each side.
constexpr int kFurtherRounds = 4;

absl::StatusOr<int64_t> ResolveBaseline(Transaction& tx, const std::string& suite,
                                        const std::string& baseline) {
  if (int64_t run_id = 0; absl::SimpleAtoi(baseline, &run_id) && run_id > 0) {
    ASSIGN_OR_RETURN(const v1::Run run, LoadRun(tx, run_id));
    if (run.suite() == suite && !run.bundle().empty()) return run_id;
    return BadInput("the baseline, run ", run_id, ", is not a run of the suite '", suite, "'");
  }
  ASSIGN_OR_RETURN(std::optional<int64_t> newest, NewestRunOn(tx, suite, {baseline}));
  if (!newest && (baseline == "main" ||
                  baseline == "master")) {  // Runs that name no branch are the main line.
    ASSIGN_OR_RETURN(newest, NewestRunOn(tx, suite, {""}));
  }
  if (newest) return *newest;
  return absl::NotFoundError(
      absl::StrCat("the suite '", suite, "' has no run on the branch '", baseline,
                   "' to be the baseline: make one there with 'gpufarm run --branch'"));
}

}  // namespace

absl::Status OpenGate(const Call& call, int64_t head_run, const std::string& baseline) {
  RunVersions versions(call);
  ASSIGN_OR_RETURN(const RunVersion* head, versions.Of(head_run));
  GateRuns gate{head_run};
  ASSIGN_OR_RETURN(gate.baseline, ResolveBaseline(call.tx, head->run.suite(), baseline));
  ASSIGN_OR_RETURN(const RunVersion* base, versions.Of(gate.baseline));

  if (const std::string& branch = head->run.provenance().branch(); branch != kUnnamedGateBranch) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> older,
                     UnfinishedGates(call.tx, head->run.suite(), branch));
    for (const int64_t run_id : older) RETURN_IF_ERROR(CancelWithGate(call.tx, run_id));
  }

  Rerun whole_base("gate base", 1);
  Rerun trial("gate rounds", kFurtherRounds);
  for (const v1::Job& job : head->run.jobs()) {
    for (const v1::CaseSpec& spec : base->version.bundle().cases())
      whole_base.Add(job.device_id(), base->version, spec.id());
    for (const v1::CaseSpec& spec : head->version.bundle().cases()) {
      // A case whose code is the same cannot have regressed.
      if (base->version.Find(spec.id()) == nullptr ||
          base->version.HasSameCode(head->version, spec.id()))
        continue;
      trial.Add(job.device_id(), head->version, spec.id());
      trial.Add(job.device_id(), base->version, spec.id());
    }
  }
  ASSIGN_OR_RETURN(gate.base, whole_base.Submit(call, head->run, base->run.provenance().commit(),
                                                base->version.hash()));
  ASSIGN_OR_RETURN(gate.trial, trial.Submit(call, head->run));
  return AddGate(call.tx, gate);
}

absl::Status CancelWithGate(Transaction& tx, int64_t run_id) {
  ASSIGN_OR_RETURN(const std::optional<GateRuns> gate, FindGate(tx, run_id));
  RETURN_IF_ERROR(CancelJobs(tx, run_id));
  if (!gate) return absl::OkStatus();
  RETURN_IF_ERROR(CancelJobs(tx, gate->base));
  return CancelJobs(tx, gate->trial);
}

}  // namespace gpufarm
