#include "tests/soak/lab/lab.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "store/access/tokens.h"
#include "store/schema.h"
#include "tests/soak/program/roles.h"

namespace gpufarm {
namespace {

constexpr const char* kPostgresSocket = ".s.PGSQL.5432";

std::string UrlOfSocketIn(const fs::path& folder) {
  return absl::StrCat("host=", folder.string(), " port=5432 user=gpufarm dbname=postgres");
}

std::string AddressesOf(const std::vector<std::unique_ptr<FaultyLink>>& links) {
  return absl::StrJoin(links, ",", [](std::string* text, const auto& link) {
    absl::StrAppend(text, "127.0.0.1:", link->port());
  });
}

absl::Status Prepare(SoakProcess& process, const fs::path& lab, const char* role, int number) {
  process.name = absl::StrCat(role, number);
  process.folder = lab / process.name;
  process.invocation.words = {"setpriv", "--pdeathsig=KILL", OwnExecutable(), role, process.folder};
  process.invocation.output = process.invocation.errors = process.folder / "log";
  RETURN_IF_ERROR(MakeFolders(process.folder));
  return SetClockError(process.folder, 0);
}

}  // namespace

absl::Status SoakProcess::Start() {
  running.reset();
  std::error_code ignored;
  fs::remove(folder / kPortFile, ignored);
  ASSIGN_OR_RETURN(Subprocess started, Subprocess::Start(invocation));
  running.emplace(std::move(started));
  return absl::OkStatus();
}

void SoakProcess::TellToEnd(int signal) const {
  std::error_code ignored;
  fs::remove(folder / kPortFile, ignored);
  running->Signal(signal);
}

void SoakProcess::Kill() {
  TellToEnd(SIGKILL);
  running.reset();
  std::error_code ignored;
  fs::remove(folder / kPortFile, ignored);
  SoakJournal(folder).Write("dead");
}

SoakLab::SoakLab(const fs::path& folder)
    : folder_(folder), database_(UrlOfSocketIn(folder / "postgres"), 1) {}

absl::StatusOr<std::unique_ptr<SoakLab>> SoakLab::Start(const fs::path& folder) {
  // To collect the database's processes once their server is dead.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::unique_ptr<SoakLab> lab(new SoakLab(folder));
  RETURN_IF_ERROR(lab->StartDatabase());
  RETURN_IF_ERROR(Migrate(lab->database_));
  RETURN_IF_ERROR(lab->StartCoordinators());
  RETURN_IF_ERROR(lab->StartAgents());
  lab->submitter_links = lab->LinksToCoordinators();
  return lab;
}

std::vector<std::unique_ptr<FaultyLink>> SoakLab::LinksToCoordinators() {
  std::vector<std::unique_ptr<FaultyLink>> links;
  for (const SoakProcess& coordinator : coordinators) {
    links.push_back(std::make_unique<FaultyLink>(
        "0", [file = coordinator.folder / kPortFile] { return ReadFile(file).value_or(""); }));
  }
  return links;
}

absl::Status SoakLab::StartCoordinators() {
  for (int i = 0; i < kSoakCoordinators; ++i) {
    SoakProcess& coordinator = coordinators[i];
    RETURN_IF_ERROR(Prepare(coordinator, folder_, "coordinator", i));
    coordinator.links.push_back(std::make_unique<FaultyLink>(
        coordinator.folder / kPostgresSocket,
        [socket = (folder_ / "postgres" / kPostgresSocket).string()] { return socket; }));
    coordinator.invocation.words.push_back(UrlOfSocketIn(coordinator.folder));
    RETURN_IF_ERROR(coordinator.Start());
  }
  return absl::OkStatus();
}

absl::Status SoakLab::StartAgents() {
  std::array<std::string, kSoakRacks> tokens;
  for (int rack = 0; rack < kSoakRacks; ++rack) {
    ASSIGN_OR_RETURN(const v1::Endpoint endpoint,
                     EndpointFor(absl::StrCat("rack", rack), v1::Access::agent));
    tokens[rack] = endpoint.token();
  }
  for (int i = 0; i < kSoakAgents; ++i) {
    SoakProcess& agent = agents[i];
    RETURN_IF_ERROR(Prepare(agent, folder_, "agent", i));
    agent.links = LinksToCoordinators();
    agent.invocation.words.insert(agent.invocation.words.end(),
                                  {AddressesOf(agent.links), absl::StrCat(i)});
    agent.invocation.environment["GPUFARM_TOKEN"] = tokens[i % kSoakRacks];
    RETURN_IF_ERROR(agent.Start());
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Endpoint> SoakLab::EndpointFor(const std::string& name, v1::Access::Role role) {
  ASSIGN_OR_RETURN(const v1::Token token, database_.Transact([&](Transaction& tx) {
    return CreateToken(tx, name, role);
  }));
  v1::Endpoint endpoint;
  endpoint.set_server(AddressesOf(submitter_links));
  endpoint.set_token(token.secret());
  return endpoint;
}

// The server is left stopped, so that it starts and collects no process while the list is in use.
std::vector<pid_t> SoakLab::DatabaseProcesses() const {
  pid_t server = 0;
  if (!cluster_ || !(std::ifstream(folder_ / "postgres/postmaster.pid") >> server)) return {};
  kill(server, SIGSTOP);
  siginfo_t stopped{};
  waitid(P_PID, server, &stopped, WSTOPPED | WEXITED | WNOWAIT);
  std::vector<pid_t> processes;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    pid_t pid = 0;
    pid_t parent = 0;
    const std::string stat = ReadFile(entry.path() / "stat").value_or("");
    if (std::sscanf(stat.c_str(), "%d (%*[^)]) %*c %d", &pid, &parent) == 2 && parent == server)
      processes.push_back(pid);
  }
  processes.push_back(server);
  return processes;
}

void SoakLab::SignalDatabase(int signal) {
  for (const pid_t pid : DatabaseProcesses()) kill(pid, signal);
}

void SoakLab::KillDatabase() {
  const std::vector<pid_t> processes = DatabaseProcesses();
  for (const pid_t pid : processes) kill(pid, SIGKILL);
  cluster_.reset();
  for (size_t i = 0; i + 1 < processes.size(); ++i) waitpid(processes[i], nullptr, 0);
}

absl::Status SoakLab::StartDatabase() {
  ASSIGN_OR_RETURN(cluster_, PrivateCluster::Start(folder_ / "postgres"));
  return absl::OkStatus();
}

}  // namespace gpufarm
