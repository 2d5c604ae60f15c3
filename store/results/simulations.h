#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proto/prediction.pb.h"
#include "store/sql/database.h"

namespace gpufarm {

// The predictions that are wanted, which the coordinators share out between them.

struct SimulationBatch {
  // The hash of the bundle that the requests are of.
  std::string bundle;
  // The key of each request's prediction.
  std::vector<std::string> keys;
  std::vector<v1::PredictionRequest> requests;
};

// Leaves out those that are cached, or wanted already.
absl::Status OfferSimulations(Transaction& tx, const SimulationBatch& wanted);

// Up to `most` of the oldest that no live worker holds, all of one bundle. With `keys`, only those.
absl::StatusOr<SimulationBatch> ClaimSimulations(
    Transaction& tx, const std::string& worker, const std::optional<std::vector<std::string>>& keys,
    int most, absl::Duration hold);
absl::Status RenewSimulationClaims(Transaction& tx, const std::string& worker, absl::Duration hold);

// They are made, or have failed: whoever still wants one offers it again.
absl::Status DropSimulations(Transaction& tx, const std::vector<std::string>& keys);

}  // namespace gpufarm
