#pragma once

#include <optional>

#include "counters/readers/reading.h"

namespace gpufarm {

// One launch or summary of Nsight Compute, while its text or CSV is being read.
class NcuLaunch {
 public:
  explicit NcuLaunch(Reading& reading) : reading_(reading) {}

  bool open() const { return measurement_.has_value(); }
  // Emits the launch before, and returns the new one.
  v1::Measurement& Start(absl::string_view kernel);
  // A label that a later section uses again is kept as "Section/Label".
  void Add(absl::string_view section, absl::string_view name, absl::string_view unit,
           absl::string_view value);
  void Finish();

 private:
  Reading& reading_;
  std::optional<v1::Measurement> measurement_;
};

// Sets what a launch's heading says: `device` is an index or a name. Any may be empty.
void DescribeNcuLaunch(absl::string_view grid, absl::string_view block, absl::string_view device,
                       absl::string_view compute_capability, absl::string_view invocations,
                       v1::Measurement& measurement);

}  // namespace gpufarm
