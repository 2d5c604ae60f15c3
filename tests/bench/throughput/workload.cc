#include "tests/bench/throughput/workload.h"

#include <map>

#include "absl/strings/substitute.h"
#include "base/status.h"
#include "kernels/pack/pack.h"
#include "proto/artifacts.h"
#include "proto/json.h"

namespace gpufarm {
namespace {

// copy_rows takes the rows that match `chosen`, and gives some of their columns new values.
constexpr const char* kMultiplyHistory = R"sql(
    CREATE FUNCTION pg_temp.copy_rows(name regclass, chosen text, changes jsonb) RETURNS void
    LANGUAGE plpgsql AS $$$$ BEGIN
      EXECUTE format('INSERT INTO %s OVERRIDING SYSTEM VALUE SELECT %s FROM
          (SELECT * FROM %s WHERE %s) original, LATERAL (
            SELECT copy, copy * 10000000 AS shift, copy * interval ''1 day'' AS age
            FROM generate_series($0, 1, -1) copy) copies',
        name, (SELECT string_agg(coalesce(changes ->> attname::text, quote_ident(attname)), ', ' ORDER BY attnum)
               FROM pg_attribute WHERE attrelid = name AND attnum > 0 AND NOT attisdropped), name, chosen);
    END $$$$;
    SET statement_timeout = 0;
    SET session_replication_role = replica;
    SELECT pg_temp.copy_rows('runs', 'id NOT IN (SELECT run_id FROM queue)',
      '{"id": "id + shift", "created_at": "created_at - age"}');
    SELECT pg_temp.copy_rows('jobs', 'ended_at IS NOT NULL', '{"id": "id + shift", "run_id": "run_id + shift"}');
    SELECT pg_temp.copy_rows('attempts', 'ended_at IS NOT NULL',
      '{"id": "md5(id::text || copy)::uuid", "job_id": "job_id + shift"}');
    SELECT pg_temp.copy_rows('results', 'true', '{"id": "id + shift", "job_id": "job_id + shift",
      "run_id": "run_id + shift", "attempt": "md5(attempt::text || copy)::uuid", "measured_at": "measured_at - age"}');
    SELECT pg_temp.copy_rows('artifacts', 'true', '{"result_id": "result_id + shift"}');
    SELECT pg_temp.copy_rows('verdicts', 'true', '{"result_id": "result_id + shift"}');
    SELECT pg_temp.copy_rows('points', 'true',
      '{"result_id": "result_id + shift", "measured_at": "measured_at - age"}');
    SELECT setval(pg_get_serial_sequence(name, 'id'), ($0 + 1) * 10000000)
    FROM unnest('{runs, jobs, results}'::text[]) name;
    RESET session_replication_role)sql";

}  // namespace

absl::StatusOr<Workload> MakeWorkload() {
  const fs::path source = GPUFARM_SOURCE_DIR;
  Workload workload;
  ASSIGN_OR_RETURN(workload.bundle, PackSuite(source / "kernels/suites/demo/suite.toml"));
  workload.bundle.mutable_cases()->DeleteSubrange(1, workload.bundle.cases_size() - 1);

  ASSIGN_OR_RETURN(const std::string json, ReadFile(source / "demo/h100.json"));
  v1::Profile recording;
  RETURN_IF_ERROR(ParseJson(json, recording));
  v1::Measurement& measurement = workload.measurement = recording.measurements(0);
  if (measurement.case_().label() != workload.bundle.cases(0).id().label())
    return absl::InternalError("the recording no longer begins with the demo's first case");
  AddArtifact(measurement, kPtxArtifact, workload.bundle.programs(0).packed().ptx());

  auto& native = *measurement.mutable_native();
  while (native.size() < kCountersPerJob)
    native[absl::StrCat("stand_in__further_counter_", native.size(), ".sum")] = 131'072;
  const std::map<std::string, double> all(measurement.metrics().begin(),
                                          measurement.metrics().end());
  for (auto last = all.rbegin(); measurement.metrics().size() > kCountersPerJob; ++last)
    measurement.mutable_metrics()->erase(last->first);
  return workload;
}

absl::Status MultiplyHistory(Connection& database, int times) {
  return database.ExecuteScript(absl::Substitute(kMultiplyHistory, times));
}

}  // namespace gpufarm
