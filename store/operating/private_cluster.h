#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/app/address.h"
#include "base/files.h"
#include "base/subprocess.h"

namespace gpufarm {

// A PostgreSQL server of this process's own, reachable through a socket in its folder.
// The data outlives it. PostgreSQL refuses to be root, so for root it runs as another user.
class PrivateCluster {
 public:
  // Makes the cluster if `folder` has none, and returns when it accepts connections. The server
  // ends with the calling thread, so call this from one that lasts.
  // With `for_readers`, the read-only role alone may also connect there.
  static absl::StatusOr<std::unique_ptr<PrivateCluster>> Start(
      const fs::path& folder, const std::optional<Address>& for_readers = std::nullopt);
  // Shuts the server down cleanly.
  ~PrivateCluster();

  // Valid in this process and its children.
  std::string Url(const std::string& database = "postgres") const;
  bool running() { return !server_->Wait(absl::ZeroDuration()); }

 private:
  PrivateCluster() = default;

  Descriptor folder_;
  int port_ = 5432;
  std::optional<Subprocess> server_;
};

}  // namespace gpufarm
