#pragma once

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace gpufarm {

// The first line of a compiler's log that reports an error, or else its first line.
inline absl::string_view FirstErrorLine(absl::string_view log) {
  absl::string_view first;
  for (absl::string_view line : absl::StrSplit(log, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::StrContains(line, "error") || absl::StrContains(line, "fatal")) return line;
    if (first.empty()) first = line;
  }
  return first;
}

}  // namespace gpufarm
