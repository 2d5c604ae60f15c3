#pragma once

#include <chrono>

#include "absl/time/time.h"

namespace gpufarm {

// Runs from its construction. Unlike absl::Now, it ignores a board's clock being set.
class Stopwatch {
 public:
  absl::Duration Elapsed() const {
    return absl::FromChrono(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace gpufarm
