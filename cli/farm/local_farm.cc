#include "cli/farm/local_farm.h"

#include <csignal>

#include "base/app/certificate.h"
#include "base/app/host.h"
#include "base/status.h"
#include "cli/farm/connection.h"
#include "proto/json.h"
#include "store/access/tokens.h"
#include "store/fleet/devices.h"

namespace gpufarm {
namespace {

constexpr fs::perms kOwnerOnly{0600};

fs::path AgentProgram() { return OwnExecutable().parent_path() / "gpufarm-agent"; }

fs::path DatabaseUrlFile(const fs::path& data_folder) { return data_folder / "database.url"; }

// The secret kept in the data folder, so that agents that joined stay joined; or else a new one.
absl::StatusOr<std::string> KeepToken(Database& database, const fs::path& folder,
                                      v1::Access::Role role) {
  const std::string name = v1::Access::Role_Name(role);
  const fs::path file = folder / (name + ".token");
  const std::string kept = ReadFile(file).value_or("");
  ASSIGN_OR_RETURN(
      const std::string secret,
      database.Transact([&](Transaction& tx) -> absl::StatusOr<std::string> {
        if (IdentifyToken(tx, kept).ok()) return kept;
        RevokeToken(tx, name).IgnoreError();  // There is one only if its file was lost.
        ASSIGN_OR_RETURN(const v1::Token token, CreateToken(tx, name, role));
        return token.secret();
      }));
  RETURN_IF_ERROR(WriteFile(file, secret, kOwnerOnly));
  return secret;
}

absl::StatusOr<std::optional<Address>> SqlAddress(const std::string& text,
                                                  const CoordinatorSettings& settings) {
  if (text.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const Address address, ParseAddress(text));
  if (address.port == 0) return BadInput("PostgreSQL cannot pick a port: name one");
  if (!address.loopback() && !settings.allow_plaintext)
    return BadInput("it has no TLS: add --allow-plaintext if that network is trusted");
  return address;
}

}  // namespace

absl::Status UseOwnCertificate(const fs::path& data_folder, CoordinatorSettings& settings) {
  settings.tls_certificate = fs::absolute(data_folder / "certificate.pem");
  settings.tls_key = fs::absolute(data_folder / "key.pem");
  if (std::error_code ignored; fs::exists(settings.tls_certificate, ignored))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const KeyPair pair, MakeSelfSignedKeyPair(HostName()));
  RETURN_IF_ERROR(MakeFolders(data_folder));
  RETURN_IF_ERROR(WriteFile(settings.tls_key, pair.key, kOwnerOnly));
  return WriteFile(settings.tls_certificate, pair.certificate);
}

absl::StatusOr<std::unique_ptr<LocalFarm>> LocalFarm::Start(
    const fs::path& data_folder, CoordinatorSettings settings,
    const std::optional<std::vector<std::string>>& agent_flags, const StopFlag& stop,
    const std::string& sql_listen) {
  const fs::path folder = fs::absolute(data_folder);
  if (std::error_code ignored; agent_flags && !fs::exists(AgentProgram(), ignored)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "there is no ", AgentProgram().string(), ": install the package gpufarm-agent, ",
        "or give --no-agent for a farm without this machine's devices"));
  }
  RETURN_IF_ERROR(MakeFolders(folder));
  ASSIGN_OR_RETURN(Descriptor lock,
                   At("is a farm already running there?", LockFile(folder / "lock")));
  std::unique_ptr<LocalFarm> farm(new LocalFarm(folder, std::move(lock)));
  ASSIGN_OR_RETURN(const std::optional<Address> for_readers,
                   At("--sql-listen", SqlAddress(sql_listen, settings)));
  ASSIGN_OR_RETURN(farm->cluster_, PrivateCluster::Start(folder / "postgres", for_readers));
  settings.git_cache = folder / "git";
  settings.database_url = farm->cluster_->Url();
  ASSIGN_OR_RETURN(farm->coordinator_, Coordinator::Start(settings));

  Database database(settings.database_url, 1);
  ASSIGN_OR_RETURN(*farm->endpoint_.mutable_token(),
                   KeepToken(database, folder, v1::Access::admin));
  ASSIGN_OR_RETURN(farm->agent_token_, KeepToken(database, folder, v1::Access::agent));
  ASSIGN_OR_RETURN(farm->address_, ParseAddress(farm->coordinator_->address()));
  farm->endpoint_.set_server(absl::StrCat(
      farm->address_.wildcard() ? "127.0.0.1" : farm->address_.host, ":", farm->address_.port));
  farm->endpoint_.set_dashboard(farm->coordinator_->dashboard_url());
  ASSIGN_OR_RETURN(*farm->endpoint_.mutable_trust(), FingerprintOf(settings));
  if (farm->endpoint_.trust().empty() && !farm->address_.loopback())
    farm->endpoint_.set_trust("plaintext");
  if (agent_flags) RETURN_IF_ERROR(farm->StartAgent(database, *agent_flags, stop));
  RETURN_IF_ERROR(WriteFile(DatabaseUrlFile(folder), settings.database_url, kOwnerOnly));
  RETURN_IF_ERROR(WriteFile(EndpointFile(folder), ToJson(farm->endpoint_), kOwnerOnly));
  return farm;
}

absl::Status LocalFarm::StartAgent(Database& database, const std::vector<std::string>& flags,
                                   const StopFlag& stop) {
  const auto session = [&] {
    return database.Transact([](Transaction& tx) { return LatestSession(tx, HostName()); });
  };
  ASSIGN_OR_RETURN(const std::string earlier, session());
  Invocation invocation{{"setpriv", "--pdeathsig=TERM", AgentProgram(), "run", "--server",
                         endpoint_.server(), "--data", folder_ / "agent"},
                        {{"GPUFARM_TOKEN", agent_token_}, {"GPUFARM_TRUST", endpoint_.trust()}}};
  // This is someone's own machine: its other GPU work is a finding, and no reason to wait.
  invocation.words.insert(invocation.words.end(), {"--share-gpu", "--grace", "0"});
  invocation.words.insert(invocation.words.end(), flags.begin(), flags.end());
  ASSIGN_OR_RETURN(Subprocess agent, Subprocess::Start(invocation));
  agent_.emplace(std::move(agent));
  while (!stop.WaitFor(absl::Milliseconds(20))) {
    RETURN_IF_ERROR(CheckParts());
    ASSIGN_OR_RETURN(const std::string current, session());
    if (current != earlier) return absl::OkStatus();
  }
  return absl::CancelledError("stopped while starting");
}

absl::Status LocalFarm::CheckParts() {
  if (!cluster_->running()) {
    return absl::UnavailableError(
        absl::StrCat("PostgreSQL has ended: see ", (folder_ / "postgres.log").string()));
  }
  const std::optional<ExitState> exit = agent_ ? agent_->Wait(absl::ZeroDuration()) : std::nullopt;
  return exit ? absl::UnavailableError("the local agent " + exit->Describe()) : absl::OkStatus();
}

LocalFarm::~LocalFarm() {
  std::error_code ignored;
  fs::remove(EndpointFile(folder_), ignored);
  fs::remove(DatabaseUrlFile(folder_), ignored);
  if (!agent_) return;
  agent_->Signal(SIGTERM);
  agent_->Wait(absl::Seconds(30));
}

absl::StatusOr<std::string> LocalFarmDatabase(const fs::path& data_folder) {
  absl::StatusOr<std::string> url = ReadFile(DatabaseUrlFile(data_folder));
  if (url.ok()) return url;
  return absl::UnavailableError(absl::StrCat("no farm is running in ", data_folder.string(),
                                             ": start one with 'gpufarm up', or give --database"));
}

}  // namespace gpufarm
