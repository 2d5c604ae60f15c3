#include "store/fleet/outages.h"

#include "base/status.h"

namespace gpufarm {

absl::StatusOr<bool> IsNewOutage(Transaction& tx, const std::vector<int64_t>& device_ids) {
  ASSIGN_OR_RETURN(
      const size_t known,
      tx.QueryInteger("SELECT count(*) FROM outages WHERE device_id = ANY($1)", {device_ids}));
  return known < device_ids.size();
}

absl::StatusOr<std::map<std::string, std::vector<std::string>>> RecordOutages(
    Transaction& tx, const std::vector<int64_t>& device_ids) {
  ASSIGN_OR_RETURN(const Rows rows, tx.Query(R"sql(
      INSERT INTO outages SELECT device_id, board FROM device_presence WHERE device_id = ANY($1)
      ON CONFLICT (device_id) DO UPDATE SET board = outages.board
      RETURNING board, (SELECT name FROM devices WHERE id = outages.device_id))sql",
                                             {device_ids}));
  std::map<std::string, std::vector<std::string>> names;
  for (const Row& row : rows) names[row.Text(0)].push_back(row.Text(1));
  return names;
}

absl::StatusOr<std::vector<std::string>> EndOutages(Transaction& tx) {
  ASSIGN_OR_RETURN(const Rows rows, tx.Query(R"sql(
      WITH back AS (
        SELECT o.board FROM outages o JOIN device_presence p USING (device_id)
        JOIN devices d ON d.id = o.device_id
        GROUP BY o.board HAVING bool_and(p.online OR d.retired OR p.board <> o.board)
      ), ended AS (DELETE FROM outages WHERE board IN (TABLE back) RETURNING board)
      SELECT DISTINCT board FROM ended)sql"));
  std::vector<std::string> boards;
  for (const Row& row : rows) boards.push_back(row.Text(0));
  return boards;
}

}  // namespace gpufarm
