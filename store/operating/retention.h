#pragma once

#include "store/sql/database.h"

namespace gpufarm {

// Each removes at most `most` rows that are older than `age`, and returns how many it did.

// Raw profiles, logs and disassembly, with the blobs that nothing else uses. PTX stays, as
// analysing a run again needs it.
absl::StatusOr<int64_t> ExpireArtifacts(Transaction& tx, absl::Duration age, int most);
absl::StatusOr<int64_t> ExpireAudit(Transaction& tx, absl::Duration age, int most);

}  // namespace gpufarm
