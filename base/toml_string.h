#pragma once

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/text.h"

namespace gpufarm {

// Any bytes in double quotes, as a TOML file holds a text.
inline std::string TomlString(absl::string_view text) {
  std::string quoted = "\"";
  for (const char letter : ValidUtf8(text)) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    const bool control = absl::ascii_iscntrl(letter);
    quoted += control ? absl::StrFormat("\\u%04X", letter) : std::string(1, letter);
  }
  return quoted + '"';
}

}  // namespace gpufarm
