#include "cli/farm/gating.h"

#include <iostream>

#include "absl/algorithm/container.h"
#include "analysis/gate.h"
#include "base/files.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/views/gate_view.h"
#include "rpc/alert_service.h"

namespace gpufarm {
namespace {

constexpr const char* kRegressionWord = "regression";

std::vector<std::string> FindingWords(std::vector<std::string> fail_on) {
  fail_on.erase(std::remove(fail_on.begin(), fail_on.end(), kRegressionWord), fail_on.end());
  return fail_on;
}

}  // namespace

void AddGateFlags(Command& command, GateFlags& flags) {
  command
      .Option("--baseline", flags.baseline,
              "Measure that version in turn with this one, wait, and report only what is new")
      .Shown("BRANCH|RUN");
  command.Option("--junit", flags.junit_file, "With --baseline: write JUnit XML").Shown("FILE");
  command.Option("--summary", flags.summary_file, "With --baseline: write a Markdown summary")
      .Shown("FILE");
}

absl::Status CheckGateFlags(const GateFlags& gate, const WaitFlags& waiting) {
  const bool needs_baseline = !gate.junit_file.empty() || !gate.summary_file.empty() ||
                              absl::c_linear_search(waiting.fail_on, kRegressionWord);
  if (needs_baseline && gate.baseline.empty())
    return BadInput("--junit, --summary and --fail-on regression need --baseline");
  return CheckWaitFlags({waiting.wait, FindingWords(waiting.fail_on)});
}

absl::Status ReportGate(const Client& client, const v1::RunReply& reply, const GateFlags& flags,
                        const WaitFlags& waiting, bool json) {
  for (const std::string& warning : reply.warnings()) Warn(warning);
  ASSIGN_OR_RETURN(const v1::Gate queued, client.Call(kGetGate, RunNumber(reply.run().id())));
  GateOutcome outcome;
  for (const v1::Run& run : queued.runs()) {
    ASSIGN_OR_RETURN(const v1::Run ended, WaitForRun(client, run));
    outcome.lab.Update(CheckRunDone(ended));
  }
  ASSIGN_OR_RETURN(outcome.gate, client.Call(kGetGate, RunNumber(reply.run().id())));
  outcome.regressions_fail = absl::c_linear_search(waiting.fail_on, kRegressionWord);
  const auto& findings = outcome.gate.new_findings();
  ASSIGN_OR_RETURN(outcome.failing_findings, FindingsThatFail({findings.begin(), findings.end()},
                                                              FindingWords(waiting.fail_on)));

  if (json) {
    PrintJson(outcome.gate);
  } else if (outcome.lab.ok()) {
    std::cout << GateText(outcome);
  }
  if (!flags.junit_file.empty()) RETURN_IF_ERROR(WriteFile(flags.junit_file, GateJunit(outcome)));
  if (!flags.summary_file.empty())
    RETURN_IF_ERROR(WriteFile(flags.summary_file, GateMarkdown(outcome)));
  RETURN_IF_ERROR(outcome.lab);
  return outcome.failed() ? GateFailed(GateHeadline(outcome)) : absl::OkStatus();
}

}  // namespace gpufarm
