#include "agent/profilers/wrapping.h"

#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/discovery/tools.h"
#include "base/status.h"
#include "counters/read_profile.h"
#include "proto/artifacts.h"

namespace gpufarm {
namespace {

// These tools give every launch the same number of rows.
std::vector<std::string> RowsByLaunch(absl::string_view text, size_t launches,
                                      absl::string_view header_start) {
  std::string heading;
  std::vector<absl::string_view> rows;
  bool in_table = false;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    const bool is_header = absl::StartsWith(line, header_start);
    const bool is_message = absl::StartsWith(line, "==") || absl::StartsWith(line, "#");
    // nvprof's row of units starts with a comma.
    if (is_header || (in_table ? line[0] == ',' : is_message)) {
      absl::StrAppend(&heading, line, "\n");
    } else if (in_table && !is_message) {
      rows.push_back(line);
    }
    in_table = in_table || is_header;
  }
  std::vector<std::string> excerpts(launches, heading);
  for (size_t i = 0; i < rows.size(); ++i) {
    absl::StrAppend(&excerpts[i * launches / rows.size()], rows[i], "\n");
  }
  return excerpts;
}

}  // namespace

absl::StatusOr<std::string> RunWrapped(const CountJob& job, const std::vector<CaseToCount>& cases,
                                       const Invocation& wrapper) {
  v1::Collection marks;
  marks.set_kind(v1::Collection::marks);
  ASSIGN_OR_RETURN(CountingRun run, job.run(cases, marks, wrapper));
  return std::move(run.output);
}

absl::StatusOr<std::vector<v1::Measurement>> ReadLaunches(const CountJob& job,
                                                          absl::string_view text, size_t launches,
                                                          absl::string_view header_start) {
  ASSIGN_OR_RETURN(const v1::Profile profile, ReadProfile(text, job.gpu.device().model()));
  // Launches pair with cases by their order, so with one missing none can be trusted.
  if (static_cast<size_t>(profile.measurements_size()) != launches) {
    return absl::DataLossError(
        absl::StrCat("it reported ", profile.measurements_size(), " of ", launches, " launches"));
  }
  std::vector<std::string> excerpts = RowsByLaunch(text, launches, header_start);
  std::vector<v1::Measurement> counted(launches);
  for (size_t i = 0; i < launches; ++i) {
    *counted[i].mutable_native() = profile.measurements(i).native();
    AddArtifact(counted[i], kProfileArtifact, std::move(excerpts[i]));
  }
  return counted;
}

absl::StatusOr<std::string> AskAboutGpu(const Gpu& gpu, std::vector<std::string> words) {
  return AskTool({std::move(words), gpu.runner.environment});
}

std::string SymbolsPattern(const std::vector<std::string>& symbols) {
  const auto append = [](std::string* pattern, const std::string& symbol) {
    for (const char c : symbol) pattern->push_back(absl::ascii_isalnum(c) || c == '_' ? c : '.');
  };
  return absl::StrCat("^(", absl::StrJoin(symbols, "|", append), ")$");
}

std::string InvocationsPattern(uint64_t skip, uint64_t count) {
  std::vector<uint64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), skip + 1);
  return absl::StrCat("^(", absl::StrJoin(numbers, "|"), ")$");
}

}  // namespace gpufarm
