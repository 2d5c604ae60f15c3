#include "cli/flags/time_flags.h"

#include <algorithm>
#include <optional>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/status.h"

namespace gpufarm {
namespace {

// "7d", "2w", and what Abseil reads: "12h", "90m".
std::optional<absl::Duration> ParseTimeSpan(absl::string_view text) {
  absl::Duration span;
  const int days = absl::ConsumeSuffix(&text, "d") ? 1 : absl::ConsumeSuffix(&text, "w") ? 7 : 0;
  if (!absl::ParseDuration(absl::StrCat(text, days == 0 ? "" : "h"), &span)) return std::nullopt;
  if (days != 0) span *= 24 * days;
  if (span < absl::ZeroDuration()) return std::nullopt;
  return span;
}

}  // namespace

absl::StatusOr<uint32_t> ParseSeconds(absl::string_view what, const std::string& text) {
  if (text.empty()) return 0;
  const std::optional<absl::Duration> span = ParseTimeSpan(text);
  if (span && *span >= absl::Seconds(1) && *span <= absl::Hours(1000))
    return static_cast<uint32_t>(absl::ToInt64Seconds(*span));
  return BadInput(what, " '", text, "' should be like 90m, 6h or 2d, from 1s to 1000h");
}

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

absl::StatusOr<absl::Time> ParseMoment(absl::string_view flag, const std::string& text,
                                       bool to_its_end) {
  const absl::Time now = absl::Now();
  const absl::TimeZone zone = absl::LocalTimeZone();
  if (const std::optional<absl::Duration> age = ParseTimeSpan(text))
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

}  // namespace gpufarm
