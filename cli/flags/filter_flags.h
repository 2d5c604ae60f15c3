#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/app/command_line.h"
#include "proto/farm.pb.h"

namespace gpufarm {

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

// A date, with or without a time, in the local zone unless it names one.
absl::StatusOr<absl::Time> ParseDate(absl::string_view flag, const std::string& text);

}  // namespace gpufarm
