#pragma once

#include <string>
#include <vector>

#include "agent/profilers/profiler.h"

namespace gpufarm {

// Anything else could be read as an option or a pattern on a profiler's command line.
bool IsCounterName(const std::string& name);

// The profiler's usual counters, and those of `requested` that are names, sorted and each once.
std::vector<std::string> CountersToAsk(const Profiler& profiler, const Chip& chip,
                                       const std::vector<std::string>& requested);

}  // namespace gpufarm
