#pragma once

#include <string>

#include "base/app/command_line.h"
#include "base/status.h"
#include "cli/flags/time_flags.h"
#include "proto/farm.pb.h"

namespace gpufarm {

// How a run is laid over the devices that match.
struct PlacementFlags {
  std::string spread;
  std::string queue_deadline;
  bool all_at_once = false;

  void AddTo(Command& command) {
    command
        .Option("--spread", spread,
                "Run on every match (the default), on one of each model, or divide the cases "
                "between the devices of each model")
        .OneOf({"every", "one-per-model", "shard"});
    command
        .Option("--queue-deadline", queue_deadline,
                "Fail a job that has waited this long; by default a week")
        .Shown("DURATION");
    command.Flag("--all-at-once", all_at_once,
                 "Do not try a new suite on 3 boards of each model before the others");
  }

  absl::StatusOr<v1::Placement> Read() const {
    v1::Placement placement;
    if (spread == "one-per-model") placement.set_spread(v1::Placement::one_per_model);
    if (spread == "shard") placement.set_spread(v1::Placement::sharded);
    ASSIGN_OR_RETURN(const uint32_t seconds, ParseSeconds("the queue deadline", queue_deadline));
    placement.set_queue_deadline_seconds(seconds);
    placement.set_all_at_once(all_at_once);
    return placement;
  }
};

}  // namespace gpufarm
