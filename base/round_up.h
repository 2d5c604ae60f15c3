#pragma once

#include <cstdint>

namespace gpufarm {

// The least multiple of `unit` that is not below `amount`.
constexpr uint64_t RoundUp(uint64_t amount, uint64_t unit) {
  return (amount + unit - 1) / unit * unit;
}

}  // namespace gpufarm
