#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "proto/measurement.pb.h"

namespace gpufarm {

// The elements that stand for a buffer of `count`: all of a small one, else both ends and a
// seeded spread between. Ascending, and the same on every machine.
std::vector<uint64_t> SampleIndices(uint64_t count);

// The hash and sample of the buffer in `slot`, whose content after a launch is `bytes`. Its
// pointers count as zeros.
v1::Output SummarizeOutput(uint32_t slot, const v1::Buffer& buffer,
                           absl::Span<const std::byte> bytes);

// The same of its golden file, if it has one.
std::optional<v1::Output> GoldenOutput(const v1::Bundle& bundle, uint32_t slot,
                                       const v1::Buffer& buffer);

struct OutputDifference {
  size_t differing = 0;
  size_t compared = 0;
  // The first element that differs.
  uint64_t index = 0;
  double actual = 0;
  double expected = 0;
};

// Nullopt where the two agree. With equal samples and unequal hashes, an exact comparison (of
// integers, with no absolute tolerance) gives a difference in which `differing` is 0.
std::optional<OutputDifference> CompareOutputs(const v1::Buffer& buffer,
                                               const v1::Tolerance& tolerance,
                                               const v1::Output& actual,
                                               const v1::Output& expected);

}  // namespace gpufarm
