#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/farm.pb.h"
#include "store/sql/database.h"

namespace gpufarm {

// The reply alone holds the secret: only its hash is stored. AlreadyExists if the name is in use.
absl::StatusOr<v1::Token> CreateToken(Transaction& tx, const std::string& name,
                                      v1::Access::Role role);
absl::Status RevokeToken(Transaction& tx, const std::string& name);
absl::StatusOr<v1::TokenList> ListTokens(Transaction& tx);

// The name and role behind a secret. Unauthenticated if it is unknown or revoked.
absl::StatusOr<v1::Token> IdentifyToken(Transaction& tx, absl::string_view secret);
absl::StatusOr<v1::Token> IdentifyTokenByHash(Transaction& tx, const std::string& hash);

// By hash, the names of those that are agents' tokens and in use.
absl::StatusOr<std::map<std::string, std::string>> IdentifyAgentTokens(
    Transaction& tx, const std::vector<std::string>& hashes);

}  // namespace gpufarm
