#include "coordinator/watching/confirming.h"

#include "base/status.h"
#include "coordinator/scheduling/reruns.h"
#include "coordinator/watching/watched_metrics.h"
#include "store/results/series.h"

namespace gpufarm {
namespace {

constexpr int kHistoryPoints = 200;

absl::Status ScreenResult(const Call& call, const v1::Result& result, double min_change,
                          bool new_profiler, v1::Investigation& state) {
  ASSIGN_OR_RETURN(
      const std::vector<SeriesHistory> histories,
      LoadHistories(call.tx, result.measurement(), result.id(), WatchedMetrics(), kHistoryPoints));
  for (const SeriesHistory& history : histories) {
    if (new_profiler && history.metric != kTimeMetric) {  // Two profilers need not count alike.
      RETURN_IF_ERROR(StartLevel(call.tx, history.series_id, result.id()));
      continue;
    }
    const std::optional<Suspect> suspect =
        Screen(history.values, history.level_start, SensitivityOf(history.metric, min_change));
    if (!suspect || suspect->index == 0) continue;
    v1::SeriesChange& change = *state.add_changes();
    change.set_series_id(history.series_id);
    change.set_device_id(result.device().id());
    change.set_device(result.device().name());
    *change.mutable_case_() = result.measurement().case_();
    change.set_metric(history.metric);
    change.set_index(suspect->index);
    change.set_before(suspect->before);
    change.set_after(suspect->after);
    change.set_deviation(suspect->deviation);
    change.set_second_level(suspect->second_level);
    change.set_established(suspect->established);
    change.set_good_result(history.result_ids[suspect->index - 1]);
    change.set_good_run(history.run_ids[suspect->index - 1]);
    change.set_first_changed_result(history.result_ids[suspect->index]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ScreenSeries(const Call& call, RunVersions& versions, const Night& night,
                          v1::Investigation& state) {
  const Version& tonight = night.tonight->version;
  for (const auto& [id, device] : night.devices) {
    const bool new_profiler = !device.ChangeOf(&v1::Conditions::profiler).empty();
    for (const auto& [identity, result] : device.results) {
      RETURN_IF_ERROR(
          ScreenResult(call, result, tonight.bundle().min_change(), new_profiler, state));
    }
  }
  Rerun trial("confirm", kConfirmationRounds);
  for (const v1::SeriesChange& change : state.changes()) {
    ASSIGN_OR_RETURN(const RunVersion* good, versions.Of(change.good_run()));
    if (!good->version.HasSameCode(tonight, change.case_()))
      trial.Add(change.device_id(), good->version, change.case_());
    trial.Add(change.device_id(), tonight, change.case_());
  }
  ASSIGN_OR_RETURN(const int64_t trial_run, trial.Submit(call, night.run()));
  state.set_trial_run(trial_run);
  return absl::OkStatus();
}

absl::Status ConfirmSuspects(const Call& call, RunVersions& versions, int64_t run_id,
                             v1::Investigation& state) {
  ASSIGN_OR_RETURN(const RunVersion* tonight, versions.Of(run_id));
  Readings reruns;
  RETURN_IF_ERROR(reruns.AddRun(call.tx, state.trial_run()));
  google::protobuf::RepeatedPtrField<v1::SeriesChange> confirmed;
  for (v1::SeriesChange& change : *state.mutable_changes()) {
    const auto values_of = [&](const Version& version) {
      return reruns.Values(change.device_id(), version.hash(), change.case_(), change.metric());
    };
    ASSIGN_OR_RETURN(const RunVersion* good, versions.Of(change.good_run()));
    const bool same_code = good->version.HasSameCode(tonight->version, change.case_());
    const std::vector<double> old_values =
        same_code ? std::vector<double>() : values_of(good->version);
    const std::vector<double> new_values = values_of(tonight->version);
    // The reruns failed. The series is still suspect tomorrow.
    if (new_values.empty() || (old_values.empty() && !same_code)) continue;

    const Confirmation verdict =
        Confirm(SuspectOf(change), old_values, new_values,
                SensitivityOf(change.metric(), tonight->version.bundle().min_change()));
    if (verdict != Confirmation::kCode && verdict != Confirmation::kEnvironment) continue;
    change.set_verdict(verdict == Confirmation::kCode ? v1::SeriesChange::code
                                                      : v1::SeriesChange::environment);
    confirmed.Add(std::move(change));
  }
  state.mutable_changes()->Swap(&confirmed);
  return absl::OkStatus();
}

}  // namespace gpufarm
