#include <iostream>

#include "base/status.h"
#include "cli/command.h"
#include "cli/farm/connection.h"
#include "cli/farm/fetching.h"
#include "cli/farm/typos.h"
#include "cli/flags/filter_flags.h"
#include "cli/views/devices_view.h"
#include "cli/views/listing.h"

namespace gpufarm {
namespace {

struct DevicesFlags {
  std::vector<std::string> selectors;
  FormatFlags format;
  FarmFlags farm;
};

absl::Status RunDevices(const DevicesFlags& flags) {
  ASSIGN_OR_RETURN(const Format format, ChosenFormat(flags.format, flags.farm.json));
  ASSIGN_OR_RETURN(const Client client, ConnectToFarm(flags.farm));
  ASSIGN_OR_RETURN(const std::vector<v1::Device> devices, FetchDevices(client, flags.selectors));
  if (devices.empty()) {
    RETURN_IF_ERROR(CheckSelectorsForTypos(client, flags.selectors));
    if (format != Format::kJson)
      std::cerr << (flags.selectors.empty()
                        ? "No devices. 'gpufarm-agent run' brings a board's to the farm.\n"
                        : "No device matches.\n");
  }
  v1::DeviceList list;
  list.mutable_devices()->Add(devices.begin(), devices.end());
  ASSIGN_OR_RETURN(const v1::BoardList boards, FetchBoards(client, flags.selectors, true));
  return PrintList(format, list, DeviceRows(devices, boards), DevicesText(devices, boards));
}

void DefineDevices(Command& command) {
  DevicesFlags& flags = command.Runs(RunDevices);
  AddSelectorOption(command, flags.selectors);
  AddFormatFlags(command, flags.format);
  AddFarmFlags(command, flags.farm);
  command.Examples({"gpufarm devices", "gpufarm devices --on 'vendor=nvidia,host=lab-*'"});
}

const RegisterCommand kDevices({"devices", kClientCommands, "List the farm's devices",
                                DefineDevices});

}  // namespace
}  // namespace gpufarm
