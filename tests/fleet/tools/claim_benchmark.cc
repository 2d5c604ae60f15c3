// What choosing and starting an agent's next job costs, with a short queue and with a long one.
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/quantile.h"
#include "base/status.h"
#include "store/fleet/attempts.h"
#include "store/fleet/devices.h"
#include "store/fleet/leases.h"
#include "store/fleet/queue.h"
#include "store/operating/private_cluster.h"
#include "store/results/runs.h"
#include "store/schema.h"
#include "store/sql/batches.h"
#include "tests/bench/scorecard.h"

namespace gpufarm {
namespace {

constexpr int kClaimingAgents = 1000;
constexpr int kClaimingSubmitters = 4;

absl::Status JoinAgents(Transaction& tx) {
  for (int i = 0; i < kClaimingAgents; ++i) {
    v1::Hello hello;
    hello.set_name(absl::StrCat("board", i));
    hello.add_devices()->set_slot("cuda0");
    ASSIGN_OR_RETURN(const AgentSession session, OpenSession(tx, hello.name(), absl::Hours(24)));
    RETURN_IF_ERROR(RegisterDevices(tx, session.agent_id, hello));
  }
  return absl::OkStatus();
}

// A job for each device. Submitters and priorities take turns.
absl::Status QueueRound(Transaction& tx, int round) {
  NewRun run;
  run.submitter = absl::StrCat("submitter", round % kClaimingSubmitters);
  ASSIGN_OR_RETURN(const int64_t run_id, CreateRun(tx, run));
  for (int device = 1; device <= kClaimingAgents; ++device)
    RETURN_IF_ERROR(EnqueueJob(tx, run_id, device, v1::Work(), round % 3));
  return absl::OkStatus();
}

// The time of one claim by that agent, without its commit. The job is then ended.
absl::StatusOr<double> TimeClaim(Database& database, int agent) {
  return database.Transact([&](Transaction& tx) -> absl::StatusOr<double> {
    const absl::Time start = absl::Now();
    RETURN_IF_ERROR(PlanForKeys(tx));
    ASSIGN_OR_RETURN(const auto leases, LeaseJobs(tx, {agent}, absl::Hours(1)));
    const absl::Duration taken = absl::Now() - start;
    RETURN_IF_ERROR(EndAttempts(tx, {{leases.at(agent).at(0).attempt(), {}}}, {}));
    return absl::ToDoubleMicroseconds(taken);
  });
}

absl::Status CompareQueues() {
  constexpr std::array kRounds = {kClaimingSubmitters, 100};
  ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Make());
  ASSIGN_OR_RETURN(const auto cluster, PrivateCluster::Start(folder.path() / "postgres"));
  ASSIGN_OR_RETURN(const auto admin, Connection::Open(cluster->Url()));
  std::array<std::unique_ptr<Database>, 2> farms;
  for (size_t i = 0; i < farms.size(); ++i) {
    RETURN_IF_ERROR(admin->ExecuteScript(absl::StrCat("CREATE DATABASE farm", i)));
    farms[i] = std::make_unique<Database>(cluster->Url(absl::StrCat("farm", i)), 1);
    RETURN_IF_ERROR(Migrate(*farms[i]));
    RETURN_IF_ERROR(farms[i]->Transact(JoinAgents));
    for (int round = 0; round < kRounds[i]; ++round)
      RETURN_IF_ERROR(farms[i]->Transact([&](Transaction& tx) { return QueueRound(tx, round); }));
  }
  // In turns, so that both meet the same machine.
  std::array<std::vector<double>, 2> times;
  for (int agent = 1; agent <= kClaimingAgents; ++agent) {
    for (size_t i = 0; i < farms.size(); ++i) {
      ASSIGN_OR_RETURN(times[i].emplace_back(), TimeClaim(*farms[i], agent));
    }
  }
  Scorecard card;
  card.AtMost("a claim among 100,000 jobs, against 4,000", MedianOf(times[1]) / MedianOf(times[0]),
              1.3, "x",
              absl::StrFormat("medians of %.0f and %.0f us; 1,000 agents, 4 submitters",
                              MedianOf(times[1]), MedianOf(times[0])));
  return card.Finish();
}

}  // namespace
}  // namespace gpufarm

int main() {
  const absl::Status status = gpufarm::CompareQueues();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
