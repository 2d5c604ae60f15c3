#include "store/operating/retention.h"

#include "base/status.h"

namespace gpufarm {

absl::StatusOr<int64_t> ExpireArtifacts(Transaction& tx, absl::Duration age, int most) {
  // Two coordinators that each removed one of a blob's last two uses would both leave the blob.
  RETURN_IF_ERROR(tx.Execute("SELECT pg_advisory_xact_lock(hashtext('gpufarm retention'))"));
  ASSIGN_OR_RETURN(const Rows expired, tx.Query(R"sql(
      DELETE FROM artifacts WHERE (result_id, name) IN (
        SELECT result_id, name FROM artifacts
        WHERE name <> 'ptx' AND stored_at < now() - $1::interval ORDER BY stored_at LIMIT $2)
      RETURNING hash)sql",
                                                {age, most}));
  std::vector<std::string> hashes;
  for (const Row& row : expired) hashes.push_back(row.Text(0));
  RETURN_IF_ERROR(tx.Execute(R"sql(
      WITH unused AS (
        DELETE FROM blobs b WHERE hash = ANY ($1::text[])
          AND (offered_at IS NULL OR offered_at < now() - interval '6 hours')
          AND NOT EXISTS (SELECT FROM artifacts a WHERE a.hash = b.hash)
          AND NOT EXISTS (SELECT FROM runs r WHERE r.bundle = b.hash)
        RETURNING upload)
      DELETE FROM chunks WHERE upload IN (SELECT upload FROM unused))sql",
                             {hashes}));
  return hashes.size();
}

absl::StatusOr<int64_t> ExpireAudit(Transaction& tx, absl::Duration age, int most) {
  return tx.QueryInteger(R"sql(
      WITH expired AS (
        DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE at < now() - $1::interval LIMIT $2)
        RETURNING 1)
      SELECT count(*) FROM expired)sql",
                         {age, most});
}

}  // namespace gpufarm
