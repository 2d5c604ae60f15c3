#include "coordinator/watching/anomaly_alerts.h"

#include <set>
#include <tuple>

#include "absl/algorithm/container.h"
#include "base/status.h"
#include "coordinator/alerts/lifecycle.h"
#include "coordinator/scheduling/reruns.h"
#include "proto/parts.h"
#include "store/watching/alerts.h"

namespace gpufarm {
namespace {

// Cause, kernel and device. The kernel is empty for an anomaly of a whole device.
using Sighting = std::tuple<std::string, std::string, std::string>;

std::set<Sighting> SightingsOf(const std::vector<v1::Finding>& findings) {
  std::set<Sighting> sightings;
  for (const v1::Finding& finding : findings) {
    for (const std::string& device : finding.devices())
      sightings.emplace(finding.cause(), finding.kernel(), device);
  }
  return sightings;
}

bool IsAnomalyAlertOf(const v1::Alert& alert, const v1::Run& run) {
  return alert.kind() == v1::Alert::anomaly && alert.suite() == run.suite() &&
         alert.branch() == run.provenance().branch();
}

void AddAnomaly(const v1::Finding& finding, const std::vector<std::string>& devices,
                v1::Alert& alert) {
  constexpr int kMostEvidence = 12;
  const std::string summary =
      absl::StrCat(finding.kernel(), finding.kernel().empty() ? "" : ": ", finding.summary());
  if (alert.items().empty()) {
    alert.set_severity(finding.cause() == "wrong_output" ? v1::Alert::critical
                                                         : v1::Alert::warning);
    alert.set_summary(summary);
    *alert.mutable_evidence() = finding.evidence();
    alert.set_next_step(finding.next_step());
  } else if (alert.evidence_size() < kMostEvidence) {
    alert.add_evidence("also " + summary);
  }
  for (const std::string& device : devices) {
    v1::AlertItem& item = *alert.add_items();
    item.set_device(device);
    item.set_kernel(finding.kernel());
    AddAlertDevice(device, alert);
  }
}

}  // namespace

absl::Status RecheckAnomalies(const Call& call, const Night& night, v1::Investigation& state) {
  std::set<Sighting> unheard_of = SightingsOf(night.anomalies);
  ASSIGN_OR_RETURN(const std::vector<v1::Alert> alerts, LoadLiveAlerts(call.tx));
  for (const v1::Alert& alert : alerts) {
    for (const v1::AlertItem& item : alert.items()) {
      if (IsAnomalyAlertOf(alert, night.run()) && !item.recovered())
        unheard_of.erase({alert.cause(), item.kernel(), item.device()});
    }
  }
  std::set<std::string> kernels;
  for (const auto& [cause, kernel, device] : unheard_of)
    kernels.insert({kernel, WholeName(kernel)});

  // On every device, since an anomaly may show only beside its peers.
  const Version& version = night.tonight->version;
  Rerun recheck("recheck", 1);
  for (const v1::CaseSpec& spec : version.bundle().cases()) {
    if (kernels.count(spec.id().kernel()) + kernels.count("") == 0) continue;
    for (const v1::Job& job : night.run().jobs()) {
      if (job.cases_done() > 0) recheck.Add(job.device_id(), version, spec.id());
    }
  }
  ASSIGN_OR_RETURN(
      const int64_t run_id,
      recheck.Submit(call, night.run(), night.run().provenance().commit(), version.hash()));
  state.set_recheck_run(run_id);
  return absl::OkStatus();
}

absl::Status ReportAnomalies(const Call& call, const Night& night, const v1::Investigation& state) {
  const v1::Run& run = night.run();
  // With no findings, nothing can be said to have come or gone.
  if (!run.analysis_error().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<v1::Finding> rechecked,
                   LoadAnomalies(call.tx, state.recheck_run()));
  const std::set<Sighting> seen_again = SightingsOf(rechecked);
  std::map<std::string, v1::Alert> by_cause;
  for (const v1::Finding& finding : night.anomalies) {
    std::vector<std::string> devices;
    absl::c_copy_if(finding.devices(), std::back_inserter(devices), [&](const std::string& device) {
      return seen_again.count({finding.cause(), finding.kernel(), device}) > 0;
    });
    if (devices.empty()) continue;
    const v1::Alert blank =
        night.NewAlert(v1::Alert::anomaly, finding.cause(),
                       {run.suite(), run.provenance().branch(), finding.cause()});
    AddAnomaly(finding, devices, by_cause.emplace(finding.cause(), blank).first->second);
  }
  for (auto& [cause, alert] : by_cause) {
    alert.add_evidence(
        absl::StrCat("seen in run ", run.id(), " and again in run ", state.recheck_run()));
    RETURN_IF_ERROR(RaiseAlert(call.tx, alert));
  }

  const std::set<Sighting> seen = SightingsOf(night.anomalies);
  std::set<std::string> measured;
  for (const v1::Job& job : run.jobs()) {
    if (job.state() == v1::Progress::done) measured.insert(job.device());
  }
  return RecoverItems(call.tx, [&](const v1::Alert& alert, const v1::AlertItem& item) {
    return IsAnomalyAlertOf(alert, run) && measured.count(item.device()) > 0 &&
           seen.count({alert.cause(), item.kernel(), item.device()}) == 0;
  });
}

}  // namespace gpufarm
