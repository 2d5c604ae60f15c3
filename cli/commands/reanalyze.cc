#include "base/status.h"
#include "cli/command.h"
#include "cli/farm/connection.h"
#include "cli/farm/waiting.h"
#include "cli/flags/filter_flags.h"

namespace gpufarm {
namespace {

struct ReanalyzeFlags {
  int64_t run_id = 0;
  WaitFlags waiting;
  FarmFlags farm;
};

absl::Status RunReanalyze(const ReanalyzeFlags& flags) {
  RETURN_IF_ERROR(CheckWaitFlags(flags.waiting));
  ASSIGN_OR_RETURN(const Client client, ConnectToFarm(flags.farm));
  v1::RunReply reply;
  ASSIGN_OR_RETURN(*reply.mutable_run(), client.Call(kReanalyze, RunNumber(flags.run_id)));
  return ReportRun(client, reply, flags.waiting, flags.farm.json);
}

void DefineReanalyze(Command& command) {
  ReanalyzeFlags& flags = command.Runs(RunReanalyze);
  AddRunArgument(command, flags.run_id);
  AddWaitFlags(command, flags.waiting);
  AddFarmFlags(command, flags.farm);
  command.Examples({"gpufarm reanalyze 12 --wait"});
}

const RegisterCommand kReanalyze({"reanalyze", kClientCommands,
                                  "Judge an old run again, with today's model and rules",
                                  DefineReanalyze});

}  // namespace
}  // namespace gpufarm
