#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/status.h"

namespace gpufarm {

// The values of a repeated --label KEY=VALUE. Space around either side is no part of it.
inline absl::StatusOr<std::map<std::string, std::string>> ParseLabels(
    const std::vector<std::string>& words) {
  std::map<std::string, std::string> labels;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const std::string key(absl::StripAsciiWhitespace(word.substr(0, equals)));
    if (key.empty() || equals == std::string::npos)
      return BadInput("the label '", word, "' should be KEY=VALUE");
    labels[key] = std::string(absl::StripAsciiWhitespace(word.substr(equals + 1)));
  }
  return labels;
}

}  // namespace gpufarm
