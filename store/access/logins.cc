#include "store/access/logins.h"

#include "base/app/digest.h"
#include "base/status.h"

namespace gpufarm {
namespace {

const char* LoginKindName(LoginKind kind) { return kind == LoginKind::kLink ? "link" : "cookie"; }

absl::StatusOr<std::optional<KnownLogin>> OnlyLogin(const absl::StatusOr<Rows>& rows) {
  if (!rows.ok()) return rows.status();
  if (rows->empty()) return std::nullopt;
  return KnownLogin{rows->front().Text(0), rows->front().Time(1)};
}

}  // namespace

absl::StatusOr<NewLogin> CreateLogin(Transaction& tx, const std::string& token_name, LoginKind kind,
                                     absl::Duration lifetime) {
  RETURN_IF_ERROR(tx.Execute("DELETE FROM logins WHERE expires_at <= now()"));
  const std::string secret = RandomHex(24);
  ASSIGN_OR_RETURN(const Rows rows,
                   tx.Query(R"sql(
      INSERT INTO logins SELECT $1, hash, $3, now() + $4 FROM tokens
      WHERE name = $2 AND revoked_at IS NULL RETURNING expires_at)sql",
                            {Sha256(secret), token_name, LoginKindName(kind), lifetime}));
  if (rows.empty()) return absl::UnauthenticatedError("the token has just been revoked");
  return NewLogin{secret, rows[0].Time(0)};
}

absl::StatusOr<std::optional<KnownLogin>> FindLogin(Transaction& tx, const std::string& cookie) {
  return OnlyLogin(tx.Query(R"sql(
      SELECT token_hash, expires_at FROM logins
      WHERE hash = $1 AND kind = 'cookie' AND expires_at > now())sql",
                            {Sha256(cookie)}));
}

absl::StatusOr<std::optional<KnownLogin>> SpendLogin(Transaction& tx, const std::string& secret,
                                                     LoginKind kind) {
  return OnlyLogin(tx.Query(R"sql(
      DELETE FROM logins WHERE hash = $1 AND kind = $2 AND expires_at > now()
      RETURNING token_hash, expires_at)sql",
                            {Sha256(secret), LoginKindName(kind)}));
}

absl::StatusOr<std::string> FarmTag(Transaction& tx) {
  ASSIGN_OR_RETURN(const Rows rows, tx.Query(R"sql(
      SELECT left(md5(extract(epoch FROM min(applied_at))::text), 8) FROM migrations)sql"));
  return rows[0].Text(0);
}

}  // namespace gpufarm
