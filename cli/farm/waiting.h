#pragma once

#include <string>
#include <vector>

#include "base/app/command_line.h"
#include "rpc/client.h"

namespace gpufarm {

bool HasEnded(const v1::Run& run);

// Shows a run's progress on standard error until it has ended, riding out a coordinator's restart.
absl::StatusOr<v1::Run> WaitForRun(const Client& client, v1::Run run);

// Unavailable, with the reason, unless the run is done.
absl::Status CheckRunDone(const v1::Run& run);

struct WaitFlags {
  bool wait = false;
  std::vector<std::string> fail_on;
};
void AddWaitFlags(Command& command, WaitFlags& flags);
// Before any work is asked for.
absl::Status CheckWaitFlags(const WaitFlags& flags);

// How a command that starts work on a run ends: prints the warnings, and then either the run's
// number, or after waiting, its results and findings.
absl::Status ReportRun(const Client& client, const v1::RunReply& reply, const WaitFlags& flags,
                       bool json);

}  // namespace gpufarm
