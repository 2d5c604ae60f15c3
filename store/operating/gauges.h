#pragma once

#include <string>
#include <utility>
#include <vector>

#include "store/sql/database.h"

namespace gpufarm {

// A figure of the whole farm, for monitoring.
struct Gauge {
  std::string name;
  std::string help;
  // What tells its values apart. Empty if it has one.
  std::string label;
  std::vector<std::pair<std::string, double>> values;
};

// Reads no table that grows with history.
absl::StatusOr<std::vector<Gauge>> ReadGauges(Transaction& tx);

}  // namespace gpufarm
