#pragma once

#include "base/stop_flag.h"
#include "coordinator/farm.h"
#include "store/watching/ticks.h"

namespace gpufarm {

// Makes one try at a claimed tick: fetches and packs its suite if that is in git, and submits the
// run. A failure postpones the tick or ends it with an alert; an error means that not even that
// could be recorded. It changes nothing once the claim is overtaken.
absl::Status FireTick(Farm& farm, const v1::Schedule& schedule, const TickClaim& claim,
                      const StopFlag& stop);

}  // namespace gpufarm
