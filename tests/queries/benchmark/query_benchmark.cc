// Loads a long history through the real ingest, and times queries on it against their targets.
//
// To show that unrelated history costs nothing, a small suite is loaded first and its database is
// copied. The same questions about it are then asked of the copy and of the full database.
#include <sys/resource.h>

#include <csignal>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/app/command_line.h"
#include "base/status.h"
#include "base/text.h"
#include "store/operating/private_cluster.h"
#include "store/sql/connection.h"
#include "tests/bench/scorecard.h"
#include "tests/queries/benchmark/timed_queries.h"

namespace gpufarm {
namespace {

constexpr int64_t kTargetValues = 10'000'000;
// Growth is the ratio of the fastest calls, each with a few milliseconds added, as the shortest
// queries vary more than that by themselves.
constexpr double kMostGrowth = 1.5;
constexpr double kJitterMs = 5;

struct QueryBenchmarkFlags {
  std::string data;
  int kernels = 35;
  int runs = 101;
  int repeats = 7;
  std::string only;

  StandInSuite large() const { return {"large", kernels, runs}; }
  StandInSuite small() const { return {"small", 1, runs}; }
};

double CpuSeconds(int whose) {
  rusage usage{};
  getrusage(whose, &usage);
  return absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                               absl::DurationFromTimeval(usage.ru_stime));
}

absl::Status RunAlone(const std::string& url, const std::string& statement) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Connection> connection, Connection::Open(url));
  RETURN_IF_ERROR(connection->ExecuteScript("SET statement_timeout = 0"));
  return connection->ExecuteScript(statement);
}

absl::Status LoadBothDatabases(const fs::path& folder, const QueryBenchmarkFlags& flags) {
  ASSIGN_OR_RETURN(const auto cluster, PrivateCluster::Start(folder / "postgres"));
  RETURN_IF_ERROR(At("an earlier load did not finish, or had another size: empty the folder",
                     RunAlone(cluster->Url(), "CREATE DATABASE alone")));
  RETURN_IF_ERROR(LoadStandInSuite(cluster->Url("alone"), flags.small()));
  // Autovacuum would come to it within a minute.
  RETURN_IF_ERROR(RunAlone(cluster->Url("alone"), "VACUUM ANALYZE"));
  RETURN_IF_ERROR(RunAlone(cluster->Url(), "CREATE DATABASE crowded TEMPLATE alone"));
  RETURN_IF_ERROR(LoadStandInSuite(cluster->Url("crowded"), flags.large()));
  return RunAlone(cluster->Url("crowded"), "VACUUM ANALYZE");
}

// Returns what the load cost, which is kept in the folder.
absl::StatusOr<std::string> LoadOnce(const fs::path& folder, const QueryBenchmarkFlags& flags) {
  const fs::path note = folder / absl::StrCat("loaded-", flags.kernels, "x", flags.runs, ".txt");
  if (absl::StatusOr<std::string> cost = ReadFile(note); cost.ok()) return cost;
  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(LoadBothDatabases(folder, flags));
  const double results = (flags.kernels + 1.0) * kCasesPerKernel * kLabDevices * flags.runs;
  const double own = CpuSeconds(RUSAGE_SELF);
  const double database = CpuSeconds(RUSAGE_CHILDREN);
  const std::string cost = absl::StrFormat(
      "%s results in %.0f s; CPU: %.0f s here, %.0f s in PostgreSQL, %.2f ms a result",
      FormatCount(results), absl::ToDoubleSeconds(absl::Now() - start), own, database,
      1000 * (own + database) / results);
  RETURN_IF_ERROR(WriteFile(note, cost));
  return cost;
}

absl::Status RunQueryBenchmark(const QueryBenchmarkFlags& flags) {
  std::signal(SIGPIPE, SIG_IGN);
  ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Make());
  const fs::path folder = flags.data.empty() ? scratch.path() : fs::path(flags.data);
  ASSIGN_OR_RETURN(const std::string cost, LoadOnce(folder, flags));
  ASSIGN_OR_RETURN(const auto cluster, PrivateCluster::Start(folder / "postgres"));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(cluster->Url("crowded")));
  ASSIGN_OR_RETURN(const int64_t values,
                   connection->QueryInteger("SELECT count(*) FROM series_points"));
  const auto time = [&](const char* database, const StandInSuite& suite) {
    return TimeQueries(cluster->Url(database), suite, flags.repeats, flags.only);
  };
  ASSIGN_OR_RETURN(const std::vector<QueryTime> large, time("crowded", flags.large()));
  ASSIGN_OR_RETURN(const std::vector<QueryTime> alone, time("alone", flags.small()));
  ASSIGN_OR_RETURN(const std::vector<QueryTime> crowded, time("crowded", flags.small()));
  Scorecard card;
  card.Note("load", cost);
  card.AtLeast("values in series", values / 1e6, kTargetValues / 1e6, " million",
               absl::StrCat(flags.kernels * kCasesPerKernel * kLabDevices, " results in a run"));
  for (const QueryTime& query : large) {
    card.AtMost(query.name, query.median_ms, query.target_ms, " ms",
                absl::StrFormat("the first call took %.0f ms", query.first_ms));
  }
  for (size_t i = 0; i < alone.size(); ++i) {
    card.AtMost(
        "growth: " + alone[i].name,
        (crowded[i].least_ms + kJitterMs) / (alone[i].least_ms + kJitterMs), kMostGrowth, "x",
        absl::StrFormat("%.1f ms alone, %.1f ms crowded", alone[i].least_ms, crowded[i].least_ms));
  }
  return card.Finish();
}

void DefineQueryBenchmark(Command& command) {
  QueryBenchmarkFlags& flags = command.Runs(RunQueryBenchmark);
  command.Option("--data", flags.data, "Keep the databases here, and use them if they are loaded")
      .Shown("FOLDER");
  command.Option("--kernels", flags.kernels, "Each adds 100 results to a run").Between(1, 49);
  command.Option("--runs", flags.runs, "The history, and one more").Between(30, 10'000);
  command.Option("--repeats", flags.repeats, "Timed calls after the first").Between(1, 1000);
  command.Option("--only", flags.only, "Ask only the queries whose name holds this").Shown("TEXT");
  command.Examples(
      {"query_benchmark --data /var/tmp/queries", "query_benchmark --kernels 2 --runs 30"});
}

}  // namespace
}  // namespace gpufarm

int main(int argc, char** argv) {
  return gpufarm::RunCommandLine("query_benchmark", "Times queries on 10 million counter values.",
                                 gpufarm::DefineQueryBenchmark, argc, argv);
}
