#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/sql/database.h"

namespace gpufarm {

struct GateRuns {
  int64_t head = 0;
  // The old run that names the base version.
  int64_t baseline = 0;
  // That version measured and analysed afresh, just before the head.
  int64_t base = 0;
  // Further rounds of both, in turn; 0 if no case differs.
  int64_t trial = 0;
};

absl::Status AddGate(Transaction& tx, const GateRuns& gate);
absl::StatusOr<std::optional<GateRuns>> FindGate(Transaction& tx, int64_t head_run);

// The heads of the suite's gates on the branch that still have a job to do.
absl::StatusOr<std::vector<int64_t>> UnfinishedGates(Transaction& tx, const std::string& suite,
                                                     const std::string& branch);

// The newest run of the suite on one of the branches that a board has completed.
absl::StatusOr<std::optional<int64_t>> NewestRunOn(Transaction& tx, const std::string& suite,
                                                   const std::vector<std::string>& branches);

}  // namespace gpufarm
