#include "coordinator/bundle_cache.h"

#include <algorithm>

#include "base/status.h"
#include "kernels/bundle.h"
#include "kernels/pack/split_bundle.h"
#include "kernels/suite_limits.h"
#include "store/results/blobs.h"

namespace gpufarm {

std::shared_ptr<const v1::Bundle> BundleCache::Find(const std::string& hash) {
  const std::lock_guard lock(mutex_);
  const auto entry = std::find_if(newest_first_.begin(), newest_first_.end(),
                                  [&](const Entry& each) { return each.hash == hash; });
  if (entry == newest_first_.end()) return nullptr;
  std::rotate(newest_first_.begin(), entry, entry + 1);
  return newest_first_.front().bundle;
}

absl::StatusOr<std::shared_ptr<const v1::Bundle>> BundleCache::Get(Transaction& tx,
                                                                   const std::string& hash) {
  constexpr size_t kMostBytes = 64 << 20;
  constexpr size_t kMostBundles = 256;
  if (std::shared_ptr<const v1::Bundle> known = Find(hash)) return known;
  ASSIGN_OR_RETURN(const std::string bytes, GetBlob(tx, hash, kMaxBundleBytes));
  ASSIGN_OR_RETURN(v1::Bundle decoded, DecodeBundle(bytes));
  for (const auto& [key, stored] : decoded.stored_files()) {
    ASSIGN_OR_RETURN(const uint64_t size,
                     At("the bundle's file " + key, BlobSize(tx, stored.hash())));
    if (size != stored.bytes()) return BadInput("the bundle's file ", key, " has another size");
  }
  auto bundle = std::make_shared<const v1::Bundle>(std::move(decoded));

  const std::lock_guard lock(mutex_);
  // The newest stays whatever its size: every result of its run needs it.
  while (!newest_first_.empty() && (bytes_ > kMostBytes || newest_first_.size() >= kMostBundles)) {
    bytes_ -= newest_first_.back().bytes;
    newest_first_.pop_back();
  }
  newest_first_.push_front({hash, bytes.size(), bundle});
  bytes_ += bytes.size();
  return bundle;
}

absl::StatusOr<std::string> PutBundle(Transaction& tx, absl::string_view bundle_file) {
  ASSIGN_OR_RETURN(v1::Bundle bundle, DecodeBundle(bundle_file));
  return StoreBundle(std::move(bundle), [&](absl::string_view blob) { return PutBlob(tx, blob); });
}

}  // namespace gpufarm
