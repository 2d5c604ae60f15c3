#include "cli/flags/filter_flags.h"

#include "base/status.h"
#include "base/text.h"
#include "cli/flags/time_flags.h"
#include "proto/times.h"

namespace gpufarm {

void AddRunArgument(Command& command, int64_t& run_id) {
  command.Option("RUN", run_id, "A number from 'gpufarm runs'; by default the newest");
}

void AddSelectorOption(Command& command, std::vector<std::string>& selectors) {
  command
      .Option("--on", selectors,
              "Devices, such as h100 or vendor=nvidia,arch!=volta; may be repeated")
      .Shown("SELECTOR");
}

void FilterFlags::AddCaseFlags(Command& command, const std::string& metric_help) {
  command.Option("--suite", suite, "Only this suite's cases").Shown("NAME");
  command.Option("--kernel", kernel, "Only this kernel's cases; * stands for any text")
      .Shown("NAME");
  command.Option("--param", params, "Such as n=256, 'n=256|512' or 'n>=1024'; may be repeated")
      .CommaSeparated()
      .Shown("NAME=VALUE");
  AddSelectorOption(command, selectors);
  command.Option("--metric", metrics, metric_help).CommaSeparated().Shown("NAME,...");
}

void FilterFlags::AddProvenanceFlags(Command& command) {
  command.Option("--commit", commit, "Only runs whose commit starts so").Shown("PREFIX");
  command.Option("--branch", branch, "Only runs of this branch; '' is the main line").Shown("NAME");
  command.Option("--label", labels, "Only runs with this label; may be repeated")
      .Shown("KEY=VALUE");
  command.Option("--driver", driver, "Only what was measured under this driver").Shown("VERSION");
  command.Option("--origin", origin, "Only numbers that came about so")
      .OneOf({"measured", "imported", "simulated"});
  command.Option("--since", since, "A date, a time, today, yesterday, or an age such as 12h or 7d")
      .Shown("WHEN");
  command.Option("--until", until, "The same; a day counts to its end").Shown("WHEN");
}

absl::StatusOr<v1::ResultFilter> FilterFlags::Read() const {
  // The farm has stored its names mended in the same way.
  const auto mended = [](const std::vector<std::string>& texts) {
    google::protobuf::RepeatedPtrField<std::string> valid;
    for (const std::string& text : texts) valid.Add(ValidUtf8(text));
    return valid;
  };
  v1::ResultFilter filter;
  filter.set_suite(ValidUtf8(suite));
  filter.set_kernel(ValidUtf8(kernel));
  *filter.mutable_params() = mended(params);
  *filter.mutable_selectors() = mended(selectors);
  *filter.mutable_metrics() = mended(metrics);
  filter.set_commit(ValidUtf8(commit));
  if (branch.size() > 1) return BadInput("give one --branch");
  if (!branch.empty()) filter.set_branch(ValidUtf8(branch[0]));
  *filter.mutable_labels() = mended(labels);
  filter.set_driver(ValidUtf8(driver));
  if (v1::Origin::Kind kind{}; v1::Origin::Kind_Parse(origin, &kind)) filter.set_origin(kind);
  if (!since.empty()) {
    ASSIGN_OR_RETURN(const absl::Time time, ParseMoment("--since", since, false));
    *filter.mutable_since() = ToTimestamp(time);
  }
  if (!until.empty()) {
    ASSIGN_OR_RETURN(const absl::Time time, ParseMoment("--until", until, true));
    *filter.mutable_until() = ToTimestamp(time);
  }
  return filter;
}

bool FilterFlags::SpanRuns() const {
  return !branch.empty() || !labels.empty() ||
         !absl::StrCat(suite, commit, driver, origin, since, until).empty();
}

}  // namespace gpufarm
