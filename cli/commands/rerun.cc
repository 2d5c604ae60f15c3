#include "base/status.h"
#include "cli/command.h"
#include "cli/farm/connection.h"
#include "cli/farm/waiting.h"
#include "cli/flags/filter_flags.h"
#include "rpc/fleet_service.h"

namespace gpufarm {
namespace {

struct RerunFlags {
  int64_t run_id = 0;
  bool missing_only = false;
  std::string key;
  WaitFlags waiting;
  FarmFlags farm;
};

absl::Status RunRerun(const RerunFlags& flags) {
  RETURN_IF_ERROR(CheckWaitFlags(flags.waiting));
  v1::RerunFailedRequest request;
  request.set_run_id(flags.run_id);
  request.set_missing_only(flags.missing_only);
  request.set_key(flags.key);
  ASSIGN_OR_RETURN(const Client client, ConnectToFarm(flags.farm));
  ASSIGN_OR_RETURN(const v1::RunReply reply, client.Call(kRerunFailed, request));
  return ReportRun(client, reply, flags.waiting, flags.farm.json);
}

void DefineRerun(Command& command) {
  RerunFlags& flags = command.Runs(RunRerun);
  AddRunArgument(command, flags.run_id);
  command.Flag("--missing", flags.missing_only,
               "Only the cases that have no result, and not those whose kernel failed");
  command.Option("--key", flags.key, "Asking again with the same key gives the same run");
  AddWaitFlags(command, flags.waiting);
  AddFarmFlags(command, flags.farm);
  command.Examples({"gpufarm rerun 12 --wait", "gpufarm rerun --missing"});
}

const RegisterCommand kRerun({"rerun", kClientCommands,
                              "Run again only the cases of a run that failed or have no result",
                              DefineRerun});

}  // namespace
}  // namespace gpufarm
