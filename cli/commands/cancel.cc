
#include "base/status.h"
#include "cli/command.h"
#include "cli/farm/connection.h"
#include "cli/views/runs_view.h"

namespace gpufarm {
namespace {

struct CancelFlags {
  int64_t run_id = 0;
  FarmFlags farm;
};

absl::Status RunCancel(const CancelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, ConnectToFarm(flags.farm));
  ASSIGN_OR_RETURN(const v1::Run run, client.Call(kCancelRun, RunNumber(flags.run_id)));
  return PrintAnswer(flags.farm.json, run, RunText(run));
}

void DefineCancel(Command& command) {
  CancelFlags& flags = command.Runs(RunCancel);
  command.Option("RUN", flags.run_id, "A number from 'gpufarm runs'").Between(1, 1e18).Required();
  AddFarmFlags(command, flags.farm);
  command.Examples({"gpufarm cancel 12"});
}

const RegisterCommand kCancel({"cancel", kClientCommands,
                               "Stop a run, keeping the results that it has", DefineCancel});

}  // namespace
}  // namespace gpufarm
