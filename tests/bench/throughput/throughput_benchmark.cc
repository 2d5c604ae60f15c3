// How many jobs one coordinator leases and stores for a thousand agents, beside the barest queue
// that the same PostgreSQL can be, and again once queue and history are long.
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/app/command_line.h"
#include "base/status.h"
#include "store/operating/private_cluster.h"
#include "tests/bench/scorecard.h"
#include "tests/bench/throughput/loaded_farm.h"
#include "tests/bench/throughput/processes.h"
#include "tests/bench/throughput/queue_peer.h"

namespace gpufarm {
namespace {

struct ThroughputFlags {
  int agents = 1000;
  int rounds = 8;
  int queued = 100'000;
  int history = 10;
  std::string data;
};

void Say(const char* stage) {
  std::cerr << absl::FormatTime("%H:%M:%S ", absl::Now(), absl::LocalTimeZone()) << stage << "\n";
}

absl::StatusOr<std::string> FreshDatabase(const PrivateCluster& cluster, const std::string& name) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Connection> connection, Connection::Open(cluster.Url()));
  RETURN_IF_ERROR(connection->ExecuteScript("DROP DATABASE IF EXISTS " + name + " (FORCE)"));
  RETURN_IF_ERROR(connection->ExecuteScript("CREATE DATABASE " + name));
  return cluster.Url(name);
}

absl::StatusOr<pid_t> PostmasterOf(const fs::path& cluster) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(cluster / "postmaster.pid"));
  if (pid_t pid = 0; absl::SimpleAtoi(text.substr(0, text.find('\n')), &pid)) return pid;
  return absl::InternalError("postmaster.pid names no process");
}

void NoteRate(Scorecard& card, const std::string& title, const FarmRate& rate) {
  card.Note(
      title + ": CPU for a job",
      absl::StrFormat(
          "%.2f ms in the coordinator, %.2f in PostgreSQL, %.2f in the stand-ins; %.2f in all "
          "once analysed, and %.0f kB of WAL",
          rate.coordinator_cpu_ms, rate.database_cpu_ms, rate.agents_cpu_ms, rate.whole_cpu_ms,
          rate.wal_bytes / 1e3));
  card.Note(title + ": analysis backlog",
            absl::StrFormat("%d results at the end, gone after %.1f s", rate.results_to_analyse,
                            rate.drain_seconds));
}

absl::Status CompareWithPeer(Scorecard& card, const PrivateCluster& cluster, pid_t postmaster,
                             const Workload& workload, const std::string& title,
                             const FarmRate& rate) {
  const fs::path pgbench =
      fs::read_symlink(absl::StrCat("/proc/", postmaster, "/exe")).replace_filename("pgbench");
  if (!fs::exists(pgbench)) {
    card.Skip(title, pgbench.string() + " is not installed");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::string url, FreshDatabase(cluster, "peer"));
  ASSIGN_OR_RETURN(const PeerRate peer,
                   MeasureQueuePeer(pgbench, url, postmaster, workload.measurement));
  card.AtLeast(title, 100 * rate.jobs_per_second / peer.jobs_per_second, 20, "%",
               absl::StrFormat(
                   "%.0f a second; pgbench %.0f with %d clients, at %.2f ms of CPU each",
                   rate.jobs_per_second, peer.jobs_per_second, peer.clients, peer.cpu_ms_per_job));
  return absl::OkStatus();
}

absl::Status MeasureCrowded(Scorecard& card, LoadedFarm& farm, const ThroughputFlags& flags,
                            const FarmRate& empty) {
  Say("copying the history");
  RETURN_IF_ERROR(MultiplyHistory(farm.database(), flags.history));
  Say("filling the queue");
  const int runs = flags.queued / flags.agents + flags.rounds + 1;
  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(farm.SubmitRuns(runs));
  card.Note(absl::StrCat("submitting a run of ", flags.agents, " jobs"),
            absl::StrFormat("%.0f ms", absl::ToDoubleMilliseconds(absl::Now() - start) / runs));
  Say("the crowded farm");
  ASSIGN_OR_RETURN(const FarmRate crowded, farm.Measure(flags.rounds));
  ASSIGN_OR_RETURN(const Rows sizes, farm.database().Query(R"sql(
      SELECT count(*), pg_database_size(current_database()) / count(*),
             (SELECT count(*) FROM queue WHERE attempt IS NULL) FROM results)sql"));
  card.AtMost(
      "slowdown with a long queue and history", empty.jobs_per_second / crowded.jobs_per_second,
      1.3, "x",
      absl::StrFormat("%.0f a second, with %d jobs queued and %d results", crowded.jobs_per_second,
                      sizes.at(0).Integer(2), sizes[0].Integer(0)));
  NoteRate(card, "crowded", crowded);
  card.Note("disk for a job", absl::StrFormat("%.0f kB", sizes[0].Real(1) / 1e3));
  return absl::OkStatus();
}

absl::Status MeasureFarm(Scorecard& card, const fs::path& folder, const PrivateCluster& cluster,
                         const ThroughputFlags& flags) {
  ASSIGN_OR_RETURN(const pid_t postmaster, PostmasterOf(folder / "postgres"));
  ASSIGN_OR_RETURN(const Workload workload, MakeWorkload());
  ASSIGN_OR_RETURN(const std::string url, FreshDatabase(cluster, "farm"));
  Say("the agents join");
  ASSIGN_OR_RETURN(std::unique_ptr<LoadedFarm> farm,
                   LoadedFarm::Start(folder, url, postmaster, workload, flags.agents));
  RETURN_IF_ERROR(farm->SubmitRuns(flags.rounds + 2));
  Say("the empty farm");
  ASSIGN_OR_RETURN(const FarmRate empty, farm->Measure(flags.rounds));
  NoteRate(card, "empty", empty);
  card.Note("heartbeats alone", absl::StrFormat("%.1f%% of a core", 100 * farm->IdleCores()));
  if (flags.history > 0) RETURN_IF_ERROR(MeasureCrowded(card, *farm, flags, empty));
  card.AtMost("the coordinator's memory", PeakMegabytes(farm->coordinator()), 300, " MB",
              "its peak");

  // The peer has the machine to itself.
  farm.reset();
  RETURN_IF_ERROR(FreshDatabase(cluster, "farm").status());
  Say("the peer");
  return CompareWithPeer(card, cluster, postmaster, workload,
                         absl::StrCat("jobs of 40 counters from ", flags.agents, " agents"), empty);
}

absl::Status RunThroughputBenchmark(const ThroughputFlags& flags) {
  ASSIGN_OR_RETURN(const TempFolder temporary, TempFolder::Make());
  const fs::path folder = flags.data.empty() ? temporary.path() : fs::absolute(flags.data);
  ASSIGN_OR_RETURN(const auto cluster, PrivateCluster::Start(folder / "postgres"));
  Scorecard card;
  RETURN_IF_ERROR(MeasureFarm(card, folder, *cluster, flags));
  return card.Finish();
}

void DefineThroughputBenchmark(Command& command) {
  ThroughputFlags& flags = command.Runs(RunThroughputBenchmark);
  command.Option("--agents", flags.agents, "Each has one GPU").Between(1, 20'000);
  command.Option("--rounds", flags.rounds, "The timed jobs of each agent").Between(1, 100);
  command.Option("--queued", flags.queued, "The jobs that wait in the crowded farm")
      .Between(0, 1e7);
  command
      .Option("--history", flags.history,
              "The crowded farm's, in that of the first; 0 leaves it out")
      .Between(0, 100);
  command.Option("--data", flags.data, "Keep PostgreSQL and the logs here").Shown("FOLDER");
  command.Examples({"throughput_benchmark", "throughput_benchmark --agents 200 --history 0"});
}

}  // namespace
}  // namespace gpufarm

int main(int argc, char** argv) {
  return gpufarm::RunCommandLine("throughput_benchmark",
                                 "Times one coordinator under a thousand agents.",
                                 gpufarm::DefineThroughputBenchmark, argc, argv);
}
