#include "store/watching/gates.h"

#include "base/status.h"
#include "store/sql/lookup.h"

namespace gpufarm {

absl::Status AddGate(Transaction& tx, const GateRuns& gate) {
  return tx.Execute("INSERT INTO gates VALUES ($1, $2, $3, nullif($4::bigint, 0))",
                    {gate.head, gate.baseline, gate.base, gate.trial});
}

absl::StatusOr<std::optional<GateRuns>> FindGate(Transaction& tx, int64_t head_run) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      tx.Query("SELECT baseline_run, base_run, trial_run FROM gates WHERE head_run = $1",
               {head_run}));
  if (rows.empty()) return std::nullopt;
  return GateRuns{head_run, rows[0].Integer(0), rows[0].Integer(1), rows[0].Integer(2)};
}

absl::StatusOr<std::vector<int64_t>> UnfinishedGates(Transaction& tx, const std::string& suite,
                                                     const std::string& branch) {
  return tx.QueryIntegers(R"sql(
      SELECT g.head_run FROM gates g JOIN runs r ON r.id = g.head_run
      WHERE r.suite = $1 AND r.branch = $2 AND EXISTS (
        SELECT FROM jobs WHERE run_id IN (g.head_run, g.base_run, g.trial_run) AND ended_at IS NULL))sql",
                          {suite, branch});
}

absl::StatusOr<std::optional<int64_t>> NewestRunOn(Transaction& tx, const std::string& suite,
                                                   const std::vector<std::string>& branches) {
  return LookUpInteger(tx, R"sql(
      SELECT id FROM runs WHERE suite = $1 AND branch = ANY($2) AND in_series AND origin = 'measured'
        AND EXISTS (SELECT FROM jobs WHERE run_id = runs.id AND state = 'done')
      ORDER BY id DESC LIMIT 1)sql",
                       {suite, branches});
}

}  // namespace gpufarm
