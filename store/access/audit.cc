#include "store/access/audit.h"

#include "base/status.h"
#include "proto/times.h"

namespace gpufarm {

absl::Status RecordAudit(Transaction& tx, const v1::AuditEntry& entry) {
  return tx.Execute(
      "INSERT INTO audit (actor, address, action, subject, outcome) VALUES ($1, $2, $3, $4, $5)",
      {entry.actor(), entry.address(), entry.action(), entry.subject(), entry.outcome()});
}

absl::StatusOr<std::vector<v1::AuditEntry>> LoadAudit(Transaction& tx,
                                                      const v1::ListAuditRequest& filter,
                                                      int64_t before, int most) {
  ASSIGN_OR_RETURN(const Rows rows, tx.Query(R"sql(
      SELECT id, at, actor, address, action, subject, outcome FROM audit
      WHERE id < $1 AND ($2 = '' OR actor = $2) AND ($3 = '' OR lower(action) = lower($3))
      ORDER BY id DESC LIMIT $4)sql",
                                             {before, filter.actor(), filter.action(), most}));
  std::vector<v1::AuditEntry> entries;
  for (const Row& row : rows) {
    v1::AuditEntry& entry = entries.emplace_back();
    entry.set_id(row.Integer(0));
    *entry.mutable_at() = ToTimestamp(row.Time(1));
    entry.set_actor(row.Text(2));
    entry.set_address(row.Text(3));
    entry.set_action(row.Text(4));
    entry.set_subject(row.Text(5));
    entry.set_outcome(row.Text(6));
  }
  return entries;
}

}  // namespace gpufarm
