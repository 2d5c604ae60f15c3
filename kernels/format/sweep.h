#pragma once

#include <string>
#include <vector>

#include "kernels/format/toml_fields.h"
#include "proto/suite.pb.h"

namespace gpufarm {

struct SweepPoint {
  // Gives a case these params and this label.
  void Name(v1::Case& id) const;

  Params params;
  // "n=256 stride=2", in file order.
  std::string label;
};

// The product of a kernel's `params`, in file order with the last key fastest. With no `params`
// it is one empty point. More than `most` points are refused before any is made.
absl::StatusOr<std::vector<SweepPoint>> ExpandSweep(const toml::node* params, size_t most);

}  // namespace gpufarm
