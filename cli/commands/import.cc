
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/farm/connection.h"
#include "cli/farm/waiting.h"
#include "cli/flags/provenance_flags.h"
#include "cli/flags/time_flags.h"
#include "cli/suite_argument.h"
#include "counters/read_profile.h"
#include "proto/json.h"

namespace gpufarm {
namespace {

struct ImportFlags {
  std::vector<std::string> files;
  std::string suite;
  std::string device;
  std::string date;
  ProvenanceFlags provenance;
  WaitFlags waiting;
  FarmFlags farm;
};

absl::StatusOr<v1::ImportRequest::File> UploadProfile(const Client& client, const std::string& path,
                                                      v1::Profile profile) {
  for (const std::string& warning : profile.warnings()) Warn(absl::StrCat(path, ": ", warning));
  // The farm knows a file again by its measurements alone.
  profile.clear_warnings();
  profile.clear_skipped_rows();
  v1::ImportRequest::File file;
  file.set_name(ValidUtf8(path));
  ASSIGN_OR_RETURN(*file.mutable_profile(), client.Upload(SerializeStably(profile)));
  // A pipe cannot be read again.
  if (std::error_code ignored; fs::is_regular_file(path, ignored)) {
    ASSIGN_OR_RETURN(const std::string original, ReadFile(path));
    ASSIGN_OR_RETURN(*file.mutable_original(), client.Upload(original));
  }
  return file;
}

absl::Status RunImport(const ImportFlags& flags) {
  RETURN_IF_ERROR(CheckWaitFlags(flags.waiting));
  v1::ImportRequest request;
  ASSIGN_OR_RETURN(*request.mutable_provenance(), flags.provenance.Read());
  if (!flags.date.empty()) {
    ASSIGN_OR_RETURN(const absl::Time date, ParseDate("--date", flags.date));
    request.mutable_measured_at()->set_seconds(absl::ToUnixSeconds(date));
  }
  std::vector<v1::Profile> profiles;
  for (const std::string& path : flags.files) {
    ASSIGN_OR_RETURN(profiles.emplace_back(), ReadProfileFile(path, flags.device));
  }

  ASSIGN_OR_RETURN(const Client client, ConnectToFarm(flags.farm));
  if (!flags.suite.empty()) {
    ASSIGN_OR_RETURN(v1::Bundle bundle, LoadSuiteAndWarn(flags.suite));
    ASSIGN_OR_RETURN(*request.mutable_bundle(), UploadSuite(client, std::move(bundle)));
  }
  for (size_t i = 0; i < profiles.size(); ++i) {
    ASSIGN_OR_RETURN(*request.add_files(),
                     UploadProfile(client, flags.files[i], std::move(profiles[i])));
  }
  ASSIGN_OR_RETURN(const v1::RunReply reply, client.Call(kImport, request));
  return ReportRun(client, reply, flags.waiting, flags.farm.json);
}

void DefineImport(Command& command) {
  ImportFlags& flags = command.Runs(RunImport);
  command
      .Option("FILE", flags.files, "Saved profiles; those given together are judged side by side")
      .Required();
  command
      .Option("--suite", flags.suite,
              "The suite whose cases were launched, for the model to predict")
      .Shown("SUITE");
  command.Option("--device", flags.device, "The GPU, where a file does not name it").Shown("NAME");
  command.Option("--date", flags.date, "When they were measured; by default now")
      .Shown("YYYY-MM-DD");
  flags.provenance.AddTo(command);
  AddWaitFlags(command, flags.waiting);
  AddFarmFlags(command, flags.farm);
  command.Examples({"gpufarm import h100.csv xavier.log --suite suite.toml --wait",
                    "gpufarm import old.csv --device v100 --commit 3f2a91c --date 2024-03-31"});
}

const RegisterCommand kImport({"import", kClientCommands,
                               "Store saved profiles in the farm, and judge them", DefineImport});

}  // namespace
}  // namespace gpufarm
