#pragma once

#include <random>

#include "kernels/bundle.h"
#include "rpc/alert_service.h"
#include "tests/support/farm/test_farm.h"

namespace gpufarm {

// A stand-in whose time is its program's one define in microseconds, with 0.3% of noise, and whose
// instruction count is its one flag. Change its fields only between runs.
class DialledBoard : public StandInBoard {
 public:
  absl::Status Measure(const Batch& batch, const StopFlag& stop, const CaseSink& sink) override {
    ASSIGN_OR_RETURN(const v1::Bundle bundle, ReadBundle(batch.bundle_file));
    const v1::Program& program = bundle.programs(0);
    const double fluke = std::exchange(next_batch_slowdown, 1);
    const bool crashes = crashing_batches > 0 && crashing_batches-- > 0;
    return StandInBoard::Measure(
        batch, stop, [&](uint32_t case_index, v1::Measurement measurement) {
          auto& metrics = *measurement.mutable_metrics();
          metrics["duration_ns"] =
              std::stod(program.defines(0).substr(2)) * 1000 * slowdown * fluke * noise_(random_);
          if (has_counters)
            metrics["warp_instructions"] = std::stod(program.flags(0).substr(4)) * counter_scale;
          if (!has_time) metrics.erase("duration_ns");
          *measurement.mutable_conditions() = conditions;
          if (crashes && case_index == 1) {
            metrics.clear();
            measurement.set_outcome(v1::Measurement::crashed);
          }
          return sink(case_index, std::move(measurement));
        });
  }

  double slowdown = 1;
  double next_batch_slowdown = 1;
  double counter_scale = 1;
  bool has_time = true;
  bool has_counters = true;
  int crashing_batches = 0;
  v1::Conditions conditions =
      FromText<v1::Conditions>("driver: '570' profiler: 'ncu' clock_hz: 2e9");

 private:
  std::mt19937 random_{7};
  std::normal_distribution<double> noise_{1, 0.003};
};

// A farm with one such board, on which tests play night after night.
class Nights : public FarmTest {
 protected:
  Nights() : agent_(StartAgent("a", board_)) { Commit(100); }

  // Changes the suite's code.
  void Commit(int microseconds, int instructions = 50'000) {
    v1::Bundle bundle = DecodeBundle(client_->Download(bundle_).value()).value();
    v1::Program& program = *bundle.mutable_programs(0);
    program.clear_defines();
    program.clear_flags();
    program.add_defines(absl::StrCat("T=", microseconds));
    program.add_flags(absl::StrCat("-DI=", instructions));
    bundle_ = client_->Upload(EncodeBundle(bundle)).value();
  }

  // Watched runs, each looked into to its end.
  void Pass(int nights) {
    for (int night = 0; night < nights; ++night) {
      ASSERT_OK(Submit("watch: true"));
      ASSERT_TRUE(
          Eventually([&] { return client_->Call(kListAlerts, {})->pending_runs().empty(); }));
    }
  }

  // Closed ones too, the oldest first.
  std::vector<v1::Alert> Alerts() {
    const v1::AlertList list =
        client_->Call(kListAlerts, FromText<v1::ListAlertsRequest>("filter { closed: true }"))
            .value();
    return {list.alerts().rbegin(), list.alerts().rend()};
  }

  // "regression code open" for each.
  std::vector<std::string> AlertOutlines() {
    std::vector<std::string> outlines;
    for (const v1::Alert& alert : Alerts()) {
      outlines.push_back(absl::StrCat(v1::Alert::Kind_Name(alert.kind()), " ", alert.cause(), " ",
                                      v1::Alert::State_Name(alert.state())));
    }
    return outlines;
  }

  absl::Status Handle(const std::string& request) {
    return client_->Call(kHandleAlerts, FromText<v1::HandleAlertsRequest>(request)).status();
  }

  DialledBoard board_;
  std::unique_ptr<TestAgent> agent_;
};

}  // namespace gpufarm
