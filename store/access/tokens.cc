#include "store/access/tokens.h"

#include "base/app/digest.h"
#include "base/status.h"

namespace gpufarm {
namespace {

v1::Token TokenOf(const Row& row) {
  v1::Token token;
  token.set_name(row.Text(0));
  if (v1::Access::Role role{}; v1::Access::Role_Parse(row.Text(1), &role)) token.set_role(role);
  return token;
}

}  // namespace

absl::StatusOr<v1::Token> CreateToken(Transaction& tx, const std::string& name,
                                      v1::Access::Role role) {
  constexpr size_t kLongestName = 100;
  if (name.empty() || name.size() > kLongestName)
    return BadInput("a token's name has 1 to ", kLongestName, " bytes");
  if (role == v1::Access::unspecified || !v1::Access::Role_IsValid(role))
    return BadInput("a token's role is read, submit, agent or admin");
  const std::string secret = "gf_" + RandomHex(24);
  ASSIGN_OR_RETURN(const Rows rows, tx.Query(R"sql(
      INSERT INTO tokens (hash, name, role) VALUES ($1, $2, $3)
      ON CONFLICT DO NOTHING RETURNING name, role)sql",
                                             {Sha256(secret), name, v1::Access::Role_Name(role)}));
  if (rows.empty())
    return absl::AlreadyExistsError(absl::StrCat("a token is already named '", name, "'"));
  v1::Token token = TokenOf(rows[0]);
  token.set_secret(secret);
  return token;
}

absl::Status RevokeToken(Transaction& tx, const std::string& name) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      tx.Query(
          "UPDATE tokens SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL RETURNING 1",
          {name}));
  return rows.empty() ? absl::NotFoundError(absl::StrCat("no token is named '", name, "'"))
                      : absl::OkStatus();
}

absl::StatusOr<v1::TokenList> ListTokens(Transaction& tx) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      tx.Query("SELECT name, role FROM tokens WHERE revoked_at IS NULL ORDER BY name"));
  v1::TokenList list;
  for (const Row& row : rows) *list.add_tokens() = TokenOf(row);
  return list;
}

absl::StatusOr<v1::Token> IdentifyToken(Transaction& tx, absl::string_view secret) {
  return IdentifyTokenByHash(tx, Sha256(secret));
}

absl::StatusOr<v1::Token> IdentifyTokenByHash(Transaction& tx, const std::string& hash) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      tx.Query("SELECT name, role FROM tokens WHERE hash = $1 AND revoked_at IS NULL", {hash}));
  if (rows.empty())
    return absl::UnauthenticatedError("the token is unknown to this farm, or revoked");
  return TokenOf(rows[0]);
}

absl::StatusOr<std::map<std::string, std::string>> IdentifyAgentTokens(
    Transaction& tx, const std::vector<std::string>& hashes) {
  ASSIGN_OR_RETURN(const Rows rows, tx.Query(R"sql(
      SELECT hash, name, role = 'agent' AND revoked_at IS NULL FROM tokens WHERE hash = ANY($1))sql",
                                             {hashes}));
  std::map<std::string, std::string> names;
  for (const Row& row : rows) {
    if (row.Boolean(2)) names[row.Text(0)] = row.Text(1);
  }
  return names;
}

}  // namespace gpufarm
