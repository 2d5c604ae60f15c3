#pragma once

#include <memory>
#include <string>

#include "base/app/command_line.h"
#include "store/operating/private_cluster.h"

namespace gpufarm {

// Where a farm's state is, for the commands that go to it with no coordinator between.
struct FarmDataFlags {
  std::string data;
  // If given, `data` is not used.
  std::string database;
};

void AddFarmDataFlags(Command& command, FarmDataFlags& flags);

// The way to that database. For a stopped `gpufarm up` it runs PostgreSQL while it lasts.
struct OpenFarmData {
  static absl::StatusOr<OpenFarmData> Existing(const FarmDataFlags& flags);
  static absl::StatusOr<OpenFarmData> ExistingOrNew(const FarmDataFlags& flags);

  std::string url;
  Descriptor lock;
  std::unique_ptr<PrivateCluster> cluster;
};

// The files of a data folder that boards depend on to stay joined: its tokens and its certificate.
absl::Status CopyCredentials(const fs::path& from_folder, const fs::path& to_folder);

inline fs::path DumpFileIn(const fs::path& backup_folder) {
  return backup_folder / "database.dump";
}

}  // namespace gpufarm
