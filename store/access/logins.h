#pragma once

#include <optional>
#include <string>

#include "store/sql/database.h"

namespace gpufarm {

// Secrets that stand for a token in a browser, so that the token itself is never kept there. Only
// their hashes are stored.

enum class LoginKind { kCookie, kLink };

struct NewLogin {
  std::string secret;
  absl::Time expires_at;
};

// For the token in use under that name. It also clears out the logins that have expired.
absl::StatusOr<NewLogin> CreateLogin(Transaction& tx, const std::string& token_name, LoginKind kind,
                                     absl::Duration lifetime);

struct KnownLogin {
  // The token may have been revoked since.
  std::string token_hash;
  absl::Time expires_at;
};

// Nullopt if it is unknown or has expired.
absl::StatusOr<std::optional<KnownLogin>> FindLogin(Transaction& tx, const std::string& cookie);
// The same, but it is found no more.
absl::StatusOr<std::optional<KnownLogin>> SpendLogin(Transaction& tx, const std::string& secret,
                                                     LoginKind kind);

// A few hex digits that all coordinators of this database agree on, and other farms do not.
absl::StatusOr<std::string> FarmTag(Transaction& tx);

}  // namespace gpufarm
