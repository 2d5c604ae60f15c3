
#include "base/status.h"
#include "cli/command.h"
#include "cli/farm/farm_data.h"
#include "proto/access.pb.h"
#include "store/operating/backup.h"
#include "store/schema.h"

namespace gpufarm {
namespace {

struct RestoreFlags {
  std::string folder;
  FarmDataFlags farm;
  bool json = false;
};

absl::Status RunRestore(const RestoreFlags& flags) {
  const fs::path dump = DumpFileIn(flags.folder);
  v1::Backup backup;
  backup.set_folder(flags.folder);
  std::error_code error;
  backup.set_bytes(fs::file_size(dump, error));
  if (error) return BadInput(dump.string(), ": ", error.message(), "; 'gpufarm backup' makes it");

  ASSIGN_OR_RETURN(const OpenFarmData farm, OpenFarmData::ExistingOrNew(flags.farm));
  RETURN_IF_ERROR(RestoreDatabase(farm.url, dump));
  if (flags.farm.database.empty()) RETURN_IF_ERROR(CopyCredentials(flags.folder, flags.farm.data));
  Database database(farm.url, 1);
  RETURN_IF_ERROR(Migrate(database));
  return PrintAnswer(
      flags.json, backup,
      absl::StrCat("Restored ", flags.folder, ". Start the farm with 'gpufarm ",
                   flags.farm.database.empty() ? "up --data " + flags.farm.data : "serve", "'.\n"));
}

void DefineRestore(Command& command) {
  RestoreFlags& flags = command.Runs(RunRestore);
  command.Option("FOLDER", flags.folder, "What 'gpufarm backup' made").Required();
  AddFarmDataFlags(command, flags.farm);
  AddJsonFlag(command, flags.json);
  command.Examples({"gpufarm restore /mnt/backups/2026-03-01 --data /srv/farm",
                    "gpufarm restore /mnt/backups/2026-03-01 --database postgresql://db/gpufarm"});
}

const RegisterCommand kRestore({"restore", kFarmCommands,
                                "Fill a new data folder or an empty database from a backup",
                                DefineRestore});

}  // namespace
}  // namespace gpufarm
