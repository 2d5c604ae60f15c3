#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/app/command_line.h"
#include "proto/farm.pb.h"

namespace gpufarm {

// Adds the optional positional RUN; it stays 0, which the farm takes for the newest run, if absent.
void AddRunArgument(Command& command, int64_t& run_id);
void AddSelectorOption(Command& command, std::vector<std::string>& selectors);

// The flags that make a ResultFilter.
struct FilterFlags {
  // --suite, --kernel, --param, --on and --metric.
  void AddCaseFlags(Command& command, const std::string& metric_help);
  // --commit, --branch, --label, --driver, --origin, --since and --until.
  void AddProvenanceFlags(Command& command);

  absl::StatusOr<v1::ResultFilter> Read() const;
  // Whether they ask about more than one run.
  bool SpanRuns() const;

  std::string suite;
  std::string kernel;
  std::vector<std::string> params;
  std::vector<std::string> selectors;
  std::vector<std::string> metrics;
  std::string commit;
  // A list, as an empty name is one too.
  std::vector<std::string> branch;
  std::vector<std::string> labels;
  std::string driver;
  std::string origin;
  std::string since;
  std::string until;
};

}  // namespace gpufarm
