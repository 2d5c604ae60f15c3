#pragma once

#include <string>

#include "proto/farm.pb.h"
#include "proto/protocol.h"
#include "store/sql/database.h"

namespace gpufarm {

// Bundles and artifacts, addressed by their SHA-256 and kept in compressed chunks.

// Stores one piece of an upload. The last makes the blob, if the whole has the claimed hash. A
// request that names no upload only asks whether the blob is there.
absl::StatusOr<v1::PutChunkReply> PutChunk(Transaction& tx, const v1::PutChunkRequest& request);
absl::StatusOr<v1::GetChunkReply> GetChunk(Transaction& tx, const v1::GetChunkRequest& request);

// Returns the hash. Storing a blob again changes nothing.
absl::StatusOr<std::string> PutBlob(Transaction& tx, absl::string_view data);
absl::StatusOr<std::string> GetBlob(Transaction& tx, const std::string& hash,
                                    uint64_t most_bytes = kMaxBlobBytes);
// NotFound if the farm lacks it.
absl::StatusOr<uint64_t> BlobSize(Transaction& tx, const std::string& hash);

// Removes the chunks of uploads that were begun longer ago than `age` and made no blob.
absl::Status DropAbandonedUploads(Transaction& tx, absl::Duration age);

}  // namespace gpufarm
