#include "cli/flags/filter_flags.h"

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/farm/fetching.h"
#include "proto/times.h"

namespace gpufarm {
namespace {

// "7d", "2w", and what Abseil reads: "12h", "90m".
std::optional<absl::Duration> ParseAge(absl::string_view text) {
  absl::Duration age;
  const int days = absl::ConsumeSuffix(&text, "d") ? 1 : absl::ConsumeSuffix(&text, "w") ? 7 : 0;
  if (!absl::ParseDuration(absl::StrCat(text, days == 0 ? "" : "h"), &age)) return std::nullopt;
  if (days != 0) age *= 24 * days;
  if (age < absl::ZeroDuration()) return std::nullopt;
  return age;
}

// A day stands for its start, or with `to_its_end`, for the start of the next.
absl::StatusOr<absl::Time> ParseMoment(absl::string_view flag, const std::string& text,
                                       bool to_its_end) {
  const absl::Time now = absl::Now();
  const absl::TimeZone zone = absl::LocalTimeZone();
  if (const std::optional<absl::Duration> age = ParseAge(text))
    return std::max(now - *age, absl::UnixEpoch());
  absl::CivilDay day = absl::ToCivilDay(now, zone) - (text == "yesterday" ? 1 : 0);
  if (text != "today" && text != "yesterday") {
    const absl::StatusOr<absl::Time> date = ParseDate(flag, text);
    if (!date.ok()) return BadInput(date.status().message(), ", or an age such as 12h or 7d");
    if (text.find(':') != std::string::npos) return *date;
    day = absl::ToCivilDay(*date, zone);
  }
  return absl::FromCivil(day + (to_its_end ? 1 : 0), zone);
}

}  // namespace

absl::StatusOr<absl::Time> ParseDate(absl::string_view flag, const std::string& text) {
  for (const char* format :
       {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S %z", "%Y-%m-%dT%H:%M",
        "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M:%E*S%Ez"}) {
    absl::Time time;
    if (absl::ParseTime(format, text, absl::LocalTimeZone(), &time, nullptr) &&
        time >= absl::UnixEpoch() &&
        time < absl::FromCivil(absl::CivilYear(10'000), absl::UTCTimeZone())) {
      return time;
    }
  }
  return BadInput(flag, " is '", text,
                  "', but should be like 2024-03-31 or 2024-03-31T22:15:00+02:00");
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
