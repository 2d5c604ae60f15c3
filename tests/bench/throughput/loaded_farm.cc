#include "tests/bench/throughput/loaded_farm.h"

#include <sys/resource.h>

#include <array>

#include "absl/time/clock.h"
#include "base/status.h"
#include "kernels/bundle.h"
#include "proto/json.h"
#include "store/access/tokens.h"
#include "tests/bench/throughput/processes.h"

namespace gpufarm {
namespace {

constexpr absl::Duration kLook = absl::Milliseconds(50);

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedFarm>> LoadedFarm::Start(const fs::path& folder,
                                                              const std::string& url,
                                                              pid_t postmaster,
                                                              const Workload& workload,
                                                              int agents) {
  std::unique_ptr<LoadedFarm> farm(new LoadedFarm(postmaster, agents));
  ASSIGN_OR_RETURN(v1::Endpoint endpoint, farm->Serve(folder, url));
  ASSIGN_OR_RETURN(farm->database_, Connection::Open(url));
  Connection& database = farm->database();
  RETURN_IF_ERROR(database.ExecuteScript("BEGIN"));
  ASSIGN_OR_RETURN(const v1::Token submitter,
                   CreateToken(database, "submitter", v1::Access::submit));
  std::vector<std::string> secrets;
  for (int i = 0; i < agents; ++i) {
    ASSIGN_OR_RETURN(const v1::Token token,
                     CreateToken(database, absl::StrCat("board", i), v1::Access::agent));
    secrets.push_back(token.secret());
  }
  RETURN_IF_ERROR(database.ExecuteScript("COMMIT"));
  endpoint.set_token(submitter.secret());
  ASSIGN_OR_RETURN(farm->bundle_,
                   farm->client_.emplace(endpoint).Upload(EncodeBundle(workload.bundle)));

  // Only now, so that the coordinator has had to see to its own limit.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  farm->fleet_ = StandInFleet::Start(endpoint.server(), secrets, workload.measurement);
  RETURN_IF_ERROR(farm->fleet_->AwaitJoined());
  RETURN_IF_ERROR(farm->SubmitRuns(1));
  RETURN_IF_ERROR(farm->fleet_->DoJobs(1));
  return farm;
}

absl::StatusOr<v1::Endpoint> LoadedFarm::Serve(const fs::path& folder, const std::string& url) {
  Invocation serve{{GPUFARM_PROGRAM, "serve", "--database", url, "--listen", "127.0.0.1:0",
                    "--git-cache", folder / "git", "--json"}};
  serve.output = folder / "endpoint.json";
  serve.errors = folder / "coordinator.log";
  RETURN_IF_ERROR(WriteFile(serve.output, ""));
  ASSIGN_OR_RETURN(Subprocess process, Subprocess::Start(serve));
  serve_.emplace(std::move(process));
  v1::Endpoint endpoint;
  while (!ParseJson(ReadFile(serve.output).value_or(""), endpoint).ok() ||
         endpoint.server().empty()) {
    if (serve_->Wait(kLook))
      return absl::InternalError("gpufarm serve ended: " + ReadFile(serve.errors).value_or(""));
  }
  return endpoint;
}

absl::Status LoadedFarm::SubmitRuns(int runs) {
  v1::SubmitRunRequest request;
  request.set_bundle(bundle_);
  for (int i = 0; i < runs; ++i) {
    ASSIGN_OR_RETURN(const v1::RunReply reply, client_->Call(kSubmitRun, request));
    if (reply.run().jobs_size() != agents_) return absl::InternalError("a run left agents out");
  }
  return absl::OkStatus();
}

absl::StatusOr<FarmRate> LoadedFarm::Measure(int rounds) {
  // What autovacuum and the checkpointer would do at some moment of their own.
  RETURN_IF_ERROR(database_->ExecuteScript("VACUUM ANALYZE"));
  RETURN_IF_ERROR(database_->ExecuteScript("CHECKPOINT"));
  RETURN_IF_ERROR(fleet_->DoJobs(1));
  RETURN_IF_ERROR(fleet_->AwaitLeases());
  RETURN_IF_ERROR(AwaitAnalyses());
  ASSIGN_OR_RETURN(const int64_t last_result,
                   database_->QueryInteger("SELECT max(id) FROM results"));
  const auto wal_bytes = [&] {
    return database_->QueryInteger("SELECT pg_current_wal_lsn() - '0/0'");
  };
  ASSIGN_OR_RETURN(const int64_t wal_before, wal_bytes());

  const int jobs = rounds * agents_;
  const auto cpu_ms = [&] {
    return std::array{1e3 * TreeCpuSeconds(coordinator()) / jobs,
                      1e3 * TreeCpuSeconds(postmaster_) / jobs, 1e3 * OwnCpuSeconds() / jobs};
  };
  const auto before = cpu_ms();
  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(fleet_->DoJobs(rounds));
  RETURN_IF_ERROR(fleet_->AwaitLeases());
  const absl::Time end = absl::Now();
  const auto after = cpu_ms();
  FarmRate rate{jobs / absl::ToDoubleSeconds(end - start), after[0] - before[0],
                after[1] - before[1], after[2] - before[2]};

  ASSIGN_OR_RETURN(rate.results_to_analyse, database_->QueryInteger(R"sql(
      SELECT count(*) FROM results WHERE run_id = ANY(ARRAY(SELECT run_id FROM analysis_queue)))sql"));
  RETURN_IF_ERROR(AwaitAnalyses());
  rate.drain_seconds = absl::ToDoubleSeconds(absl::Now() - end);
  const auto drained = cpu_ms();
  for (size_t i = 0; i < drained.size(); ++i) rate.whole_cpu_ms += drained[i] - before[i];
  ASSIGN_OR_RETURN(const int64_t wal_after, wal_bytes());
  rate.wal_bytes = static_cast<double>(wal_after - wal_before) / jobs;
  RETURN_IF_ERROR(CheckStored(last_result, jobs));
  return rate;
}

double LoadedFarm::IdleCores() const {
  constexpr int kSeconds = 5;
  const auto cpu_seconds = [&] {
    return TreeCpuSeconds(coordinator()) + TreeCpuSeconds(postmaster_);
  };
  const double before = cpu_seconds();
  absl::SleepFor(absl::Seconds(kSeconds));
  return (cpu_seconds() - before) / kSeconds;
}

absl::Status LoadedFarm::AwaitAnalyses() {
  for (const absl::Time deadline = absl::Now() + absl::Minutes(10); absl::Now() < deadline;
       absl::SleepFor(kLook)) {
    ASSIGN_OR_RETURN(const int64_t runs,
                     database_->QueryInteger("SELECT count(*) FROM analysis_queue"));
    if (runs == 0) return absl::OkStatus();
  }
  return absl::DeadlineExceededError("the analysis backlog does not drain");
}

absl::Status LoadedFarm::CheckStored(int64_t after_result, int64_t jobs) {
  ASSIGN_OR_RETURN(const Rows rows, database_->QueryOnce(R"sql(
      SELECT count(*), count(*) FILTER (WHERE j.state = 'done' AND j.attempts = 1),
             count(*) FILTER (WHERE v.bands <> '{}'),
             (SELECT count(*) FROM series_points WHERE result_id > $1) / $2
      FROM results r JOIN jobs j ON j.id = r.job_id LEFT JOIN verdicts v ON v.result_id = r.id
      WHERE r.id > $1)sql",
                                                         {after_result, kCountersPerJob}));
  const std::array what = {"results", "jobs done at once", "predictions", "full sets of points"};
  for (size_t i = 0; i < what.size(); ++i) {
    if (rows.at(0).Integer(i) != jobs)
      return absl::InternalError(
          absl::StrCat(jobs, " jobs left ", rows[0].Integer(i), " ", what[i]));
  }
  return absl::OkStatus();
}

}  // namespace gpufarm
