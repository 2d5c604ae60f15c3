#pragma once

#include <functional>
#include <string>

#include "base/doorbell.h"
#include "base/stop_flag.h"
#include "coordinator/farm.h"
#include "coordinator/judging/forecaster.h"
#include "store/results/analyses.h"

namespace gpufarm {

// Works through the queue of runs to analyse, beside the judges of other coordinators.
class Judge {
 public:
  // `on_awaited` follows the analysis of a run that an investigation may be waiting for.
  Judge(Farm& farm, Forecaster& forecaster, std::function<void()> on_awaited);

  // Returns soon after `stop` and a Wake, leaving an unfinished run for another judge.
  void Work(const StopFlag& stop);
  // Keeps other judges off the run and the simulations in hand; call it beside Work.
  void RenewClaims(const StopFlag& stop);
  void Wake() { doorbell_.Ring(); }

 private:
  // Whether there was a run to judge.
  absl::StatusOr<bool> JudgeNext(const StopFlag& stop);
  absl::StatusOr<AnalysisOutcome> JudgeRun(int64_t run_id, const StopFlag& stop);

  Farm& farm_;
  Forecaster& forecaster_;
  const std::function<void()> on_awaited_;
  const std::string name_;
  Doorbell doorbell_;
};

}  // namespace gpufarm
