#include "store/operating/backup.h"

#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/farm/farm_data.h"
#include "proto/access.pb.h"

namespace gpufarm {
namespace {

struct BackupFlags {
  std::string folder;
  FarmDataFlags farm;
  bool json = false;
};

absl::Status RunBackup(const BackupFlags& flags) {
  std::error_code error;
  if (fs::exists(flags.folder, error) && !fs::is_empty(flags.folder, error))
    return BadInput(flags.folder, " is not empty: give a new folder for each backup");
  ASSIGN_OR_RETURN(const OpenFarmData farm, OpenFarmData::Existing(flags.farm));
  RETURN_IF_ERROR(MakeFolders(flags.folder));
  // It holds channels' secrets, and perhaps an admin's token.
  fs::permissions(flags.folder, fs::perms::owner_all, error);
  if (error) return BadInput(flags.folder, ": ", error.message());
  if (flags.farm.database.empty()) RETURN_IF_ERROR(CopyCredentials(flags.farm.data, flags.folder));
  RETURN_IF_ERROR(DumpDatabase(farm.url, DumpFileIn(flags.folder)));

  v1::Backup backup;
  backup.set_folder(flags.folder);
  backup.set_bytes(fs::file_size(DumpFileIn(flags.folder), error));
  return PrintAnswer(flags.json, backup,
                     absl::StrCat("Saved ", FormatBytes(static_cast<double>(backup.bytes())),
                                  " in ", flags.folder, ". It holds secrets: keep it private.\n"));
}

void DefineBackup(Command& command) {
  BackupFlags& flags = command.Runs(RunBackup);
  command.Option("FOLDER", flags.folder, "A new or empty folder").Required();
  AddFarmDataFlags(command, flags.farm);
  AddJsonFlag(command, flags.json);
  command.Examples({"gpufarm backup /mnt/backups/$(date +%F)"});
}

const RegisterCommand kBackup({"backup", kFarmCommands, "Save all of a farm, running or stopped",
                               DefineBackup});

}  // namespace
}  // namespace gpufarm
