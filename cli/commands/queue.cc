#include <iostream>

#include "base/status.h"
#include "cli/command.h"
#include "cli/farm/connection.h"
#include "cli/farm/pages.h"
#include "cli/flags/filter_flags.h"
#include "cli/views/fleet_view.h"
#include "cli/views/listing.h"
#include "rpc/fleet_service.h"

namespace gpufarm {
namespace {

struct QueueFlags {
  std::vector<std::string> selectors;
  std::string submitter;
  int limit = 200;
  FormatFlags format;
  FarmFlags farm;
};

absl::Status RunQueue(const QueueFlags& flags) {
  ASSIGN_OR_RETURN(const Format format, ChosenFormat(flags.format, flags.farm.json));
  ASSIGN_OR_RETURN(const Client client, ConnectToFarm(flags.farm));
  v1::ListQueueRequest request;
  request.mutable_selectors()->Add(flags.selectors.begin(), flags.selectors.end());
  request.set_submitter(flags.submitter);
  ListPrinter printer(format);
  v1::QueuedJobList totals;
  RETURN_IF_ERROR(ForEachPageUpTo(flags.limit, &v1::QueuedJobList::jobs_size, client, kListQueue,
                                  request, [&](const v1::QueuedJobList& page) {
                                    totals.set_running(std::max(totals.running(), page.running()));
                                    totals.set_waiting(std::max(totals.waiting(), page.waiting()));
                                    return printer.Add(page, QueueTable(page));
                                  }));
  printer.Finish(totals);
  if (format == Format::kJson) return absl::OkStatus();
  const bool has_more = totals.running() + totals.waiting() > static_cast<uint32_t>(flags.limit);
  std::cerr << totals.running() << " running, " << totals.waiting() << " waiting"
            << (has_more ? "; --limit shows more" : "") << ".\n";
  return absl::OkStatus();
}

void DefineQueue(Command& command) {
  QueueFlags& flags = command.Runs(RunQueue);
  AddSelectorOption(command, flags.selectors);
  command.Option("--submitter", flags.submitter, "Only the jobs of this token").Shown("NAME");
  command.Option("--limit", flags.limit, "At most so many, the oldest first; by default 200")
      .Between(1, 1e6);
  AddFormatFlags(command, flags.format);
  AddFarmFlags(command, flags.farm);
  command.Examples({"gpufarm queue", "gpufarm queue --on h100 --submitter ci"});
}

const RegisterCommand kQueue({"queue", kClientCommands,
                              "List the jobs that have not ended, and what each waits for",
                              DefineQueue});

}  // namespace
}  // namespace gpufarm
