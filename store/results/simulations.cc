#include "store/results/simulations.h"

#include "base/status.h"
#include "store/events.h"
#include "store/sql/batches.h"

namespace gpufarm {

absl::Status OfferSimulations(Transaction& tx, const SimulationBatch& wanted) {
  constexpr size_t kPerStatement = 32;
  // Two that offer the same ones in different orders would deadlock.
  RETURN_IF_ERROR(
      tx.Execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 2))", {wanted.bundle}));
  bool added = false;
  for (size_t first = 0; first < wanted.keys.size(); first += kPerStatement) {
    Columns columns;
    for (size_t i = first; i < std::min(first + kPerStatement, wanted.keys.size()); ++i)
      columns.Add({wanted.keys[i], wanted.requests[i]});
    ASSIGN_OR_RETURN(const Rows rows, tx.Query(R"sql(
        INSERT INTO simulations (key, request, bundle)
        SELECT *, $3 FROM unnest($1::text[], $2::bytea[]) offered (key, request)
        WHERE (SELECT 1 FROM predictions WHERE key = offered.key) IS NULL
        ON CONFLICT DO NOTHING RETURNING 1)sql",
                                               columns.Values({wanted.bundle})));
    added |= !rows.empty();
  }
  return added ? HintSimulations(tx) : absl::OkStatus();
}

absl::StatusOr<SimulationBatch> ClaimSimulations(
    Transaction& tx, const std::string& worker, const std::optional<std::vector<std::string>>& keys,
    int most, absl::Duration hold) {
  ASSIGN_OR_RETURN(const Rows rows, tx.QueryOnce(R"sql(
      WITH oldest AS MATERIALIZED (
        SELECT id, bundle FROM simulations
        WHERE (claimed_until <= now() OR claimed_by = $1) AND ($2::text[] IS NULL OR key = ANY($2))
        ORDER BY id LIMIT $3 FOR UPDATE SKIP LOCKED)
      UPDATE simulations SET claimed_by = $1, claimed_until = now() + $4 WHERE id = ANY(ARRAY(
        SELECT id FROM oldest WHERE bundle = (SELECT bundle FROM oldest ORDER BY id LIMIT 1)))
      RETURNING bundle, key, request)sql",
                                                 {worker, keys, most, hold}));
  SimulationBatch batch;
  for (const Row& row : rows) {
    batch.bundle = row.Text(0);
    batch.keys.push_back(row.Text(1));
    batch.requests.push_back(row.Parsed<v1::PredictionRequest>(2));
  }
  return batch;
}

absl::Status RenewSimulationClaims(Transaction& tx, const std::string& worker,
                                   absl::Duration hold) {
  return tx.Execute("UPDATE simulations SET claimed_until = now() + $2 WHERE claimed_by = $1",
                    {worker, hold});
}

absl::Status DropSimulations(Transaction& tx, const std::vector<std::string>& keys) {
  return tx.Execute("DELETE FROM simulations WHERE key = ANY($1)", {keys});
}

}  // namespace gpufarm
