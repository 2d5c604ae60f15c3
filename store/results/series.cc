#include "store/results/series.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "base/status.h"
#include "store/sql/batches.h"

namespace gpufarm {
namespace {

// Takes results, and how many finite metrics each has. Adds the points of those that find a series
// for every one, and returns the others. The concatenation unpacks the metrics only once.
constexpr const char* kAddToKnownSeries = R"sql(
    WITH found AS MATERIALIZED (
      SELECT given.id, given.points, r.measured_at, known.series, known.numbers,
             coalesce(cardinality(known.series), 0) = given.points AS complete
      FROM unnest($1::bigint[], $2::integer[]) given (id, points),
      LATERAL (SELECT run_id, case_id, device_id, cache, power_mode, origin, measured_at,
                      metrics || '{}' AS metrics FROM results WHERE id = given.id OFFSET 0) r,
      LATERAL (SELECT branch FROM runs WHERE id = r.run_id AND in_series OFFSET 0) run,
      LATERAL (
        SELECT array_agg(id) AS series, array_agg(number::float8) AS numbers FROM (
          SELECT s.id, r.metrics -> s.metric AS number FROM series s
          WHERE (s.case_id, s.device_id, s.cache, s.power_mode, s.origin, s.branch) =
                (r.case_id, r.device_id, r.cache, r.power_mode, r.origin, run.branch) OFFSET 0) s
        WHERE jsonb_typeof(number) = 'number') known),
    added AS (
      INSERT INTO series_points (series_id, measured_at, result_id, value)
      SELECT unnest(series), measured_at, id, unnest(numbers) FROM found WHERE complete)
    SELECT id, points FROM found WHERE NOT complete)sql";

// In the order of their keys, so that two writers cannot deadlock.
constexpr const char* kOpenSeries = R"sql(
    INSERT INTO series (case_id, device_id, cache, power_mode, origin, branch, metric)
    SELECT DISTINCT case_id, device_id, cache, power_mode, origin,
           (SELECT branch FROM runs WHERE id = run_id), metric.key
    FROM results, jsonb_each(metrics) metric
    WHERE id = ANY($1) AND jsonb_typeof(metric.value) = 'number' ORDER BY 1, 2, 3, 4, 5, 6, 7
    ON CONFLICT DO NOTHING)sql";

}  // namespace

absl::Status AddSeriesPoints(Transaction& tx, const std::vector<SeriesEntry>& entries) {
  Columns given;
  for (const SeriesEntry& entry : entries) {
    const auto points = absl::c_count_if(entry.measurement->metrics(), [](const auto& metric) {
      return std::isfinite(metric.second);
    });
    if (points > 0) given.Add({entry.result_id, points});
  }
  if (given.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Rows left, tx.Query(kAddToKnownSeries, given.Values()));
  if (left.empty()) return absl::OkStatus();

  std::vector<int64_t> ids;
  std::vector<int64_t> points;
  for (const Row& row : left) {
    ids.push_back(row.Integer(0));
    points.push_back(row.Integer(1));
  }
  RETURN_IF_ERROR(tx.Execute(kOpenSeries, {ids}));
  return tx.Execute(kAddToKnownSeries, {ids, points});
}

absl::StatusOr<std::vector<SeriesHistory>> LoadHistories(Transaction& tx,
                                                         const v1::Measurement& measurement,
                                                         int64_t result_id,
                                                         const std::vector<std::string>& metrics,
                                                         int points) {
  ASSIGN_OR_RETURN(const Rows rows,
                   tx.Query(R"sql(
      SELECT s.id, s.metric, s.level_from, point.value, point.result_id, point.run_id
      FROM results r JOIN runs ON runs.id = r.run_id
      JOIN series s ON (s.case_id, s.device_id, s.cache, s.power_mode, s.origin, s.branch) =
                       (r.case_id, r.device_id, $2, $3, r.origin, runs.branch),
      LATERAL (
        SELECT p.value, p.result_id, p.measured_at, earlier.run_id
        FROM series_points p JOIN results earlier ON earlier.id = p.result_id
        WHERE p.series_id = s.id AND (p.measured_at, p.result_id) <= (r.measured_at, r.id)
          AND (SELECT watched FROM runs WHERE id = earlier.run_id)
        ORDER BY p.measured_at DESC, p.result_id DESC LIMIT $5) point
      WHERE r.id = $1 AND s.metric = ANY($4) AND jsonb_typeof(r.metrics -> s.metric) = 'number'
      ORDER BY s.id, point.measured_at, point.result_id)sql",
                            {result_id, v1::Cache::Mode_Name(measurement.cache()),
                             measurement.conditions().power_mode(), metrics, points}));
  std::vector<SeriesHistory> histories;
  for (const Row& row : rows) {
    if (histories.empty() || histories.back().series_id != row.Integer(0)) {
      histories.emplace_back().series_id = row.Integer(0);
      histories.back().metric = row.Text(1);
    }
    SeriesHistory& history = histories.back();
    if (row.Integer(4) == row.Integer(2)) history.level_start = history.values.size();
    history.values.push_back(row.Real(3));
    history.result_ids.push_back(row.Integer(4));
    history.run_ids.push_back(row.Integer(5));
  }
  return histories;
}

absl::Status StartLevel(Transaction& tx, int64_t series_id, int64_t result_id) {
  return tx.Execute("UPDATE series SET level_from = $2 WHERE id = $1", {series_id, result_id});
}

}  // namespace gpufarm
