#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace gpufarm {

// Durations and dates as options take them. The first argument names the option in an error.

// "90m", "2d". It is 0 if the option was not given.
absl::StatusOr<uint32_t> ParseSeconds(absl::string_view what, const std::string& text);

// A date, with or without a time, in the local zone unless it names one.
absl::StatusOr<absl::Time> ParseDate(absl::string_view flag, const std::string& text);

// That, "today", "yesterday", or an age such as "7d". A day stands for its start, or with
// `to_its_end`, for the start of the next.
absl::StatusOr<absl::Time> ParseMoment(absl::string_view flag, const std::string& text,
                                       bool to_its_end);

}  // namespace gpufarm
