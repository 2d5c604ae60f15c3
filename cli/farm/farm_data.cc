#include "cli/farm/farm_data.h"

#include "base/status.h"
#include "cli/farm/connection.h"
#include "cli/farm/local_farm.h"

namespace gpufarm {

void AddFarmDataFlags(Command& command, FarmDataFlags& flags) {
  flags.data = LocalFarmFolder();
  command.Option("--data", flags.data, "The folder of 'gpufarm up' (Env:GPUFARM_DATA)")
      .Shown("FOLDER");
  command.Option("--database", flags.database, "Or your own PostgreSQL")
      .FromEnvironment("GPUFARM_DATABASE")
      .Shown("URL");
}

absl::StatusOr<OpenFarmData> OpenFarmData::Existing(const FarmDataFlags& flags) {
  if (std::error_code ignored;
      flags.database.empty() && !fs::exists(fs::path(flags.data) / "postgres", ignored)) {
    return absl::UnavailableError(absl::StrCat(
        "there is no farm in ", flags.data, ": start one with 'gpufarm up', or give --database"));
  }
  return ExistingOrNew(flags);
}

absl::StatusOr<OpenFarmData> OpenFarmData::ExistingOrNew(const FarmDataFlags& flags) {
  OpenFarmData opened;
  opened.url = flags.database;
  if (!opened.url.empty()) return opened;
  const fs::path folder = flags.data;
  RETURN_IF_ERROR(MakeFolders(folder));
  if (absl::StatusOr<Descriptor> lock = LockFile(folder / "lock"); lock.ok()) {
    opened.lock = *std::move(lock);
    ASSIGN_OR_RETURN(opened.cluster, PrivateCluster::Start(folder / "postgres"));
    opened.url = opened.cluster->Url();
  } else if (absl::IsAlreadyExists(lock.status())) {
    ASSIGN_OR_RETURN(opened.url, LocalFarmDatabase(folder));
  } else {
    return lock.status();
  }
  return opened;
}

absl::Status CopyCredentials(const fs::path& from_folder, const fs::path& to_folder) {
  for (const char* name : {"admin.token", "agent.token", "certificate.pem", "key.pem"}) {
    if (std::error_code ignored; !fs::exists(from_folder / name, ignored)) continue;
    ASSIGN_OR_RETURN(const std::string content, ReadFile(from_folder / name));
    RETURN_IF_ERROR(WriteFile(to_folder / name, content, fs::perms{0600}));
  }
  return absl::OkStatus();
}

}  // namespace gpufarm
