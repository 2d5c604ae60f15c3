#include "agent/profilers/counter_names.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"

namespace gpufarm {

bool IsCounterName(const std::string& name) {
  return !name.empty() && absl::ascii_isalpha(name[0]) && absl::c_all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.';
  });
}

std::vector<std::string> CountersToAsk(const Profiler& profiler, const Chip& chip,
                                       const std::vector<std::string>& requested) {
  std::set<std::string> names;
  for (std::string& name : profiler.UsualCounters(chip)) names.insert(std::move(name));
  absl::c_copy_if(requested, std::inserter(names, names.end()), IsCounterName);
  return {names.begin(), names.end()};
}

}  // namespace gpufarm
