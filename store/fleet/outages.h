#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "store/sql/database.h"

namespace gpufarm {

// An outage is of a "board": an agent with all its devices, or one device that no agent reports.

// Whether any of these offline devices is not yet on record.
absl::StatusOr<bool> IsNewOutage(Transaction& tx, const std::vector<int64_t>& device_ids);

// Puts the devices on record, and returns their names by board.
absl::StatusOr<std::map<std::string, std::vector<std::string>>> RecordOutages(
    Transaction& tx, const std::vector<int64_t>& device_ids);

// Strikes out the boards that are back or retired, and returns them.
absl::StatusOr<std::vector<std::string>> EndOutages(Transaction& tx);

}  // namespace gpufarm
