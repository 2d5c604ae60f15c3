#include "coordinator/fleet/hold_alerts.h"

#include "base/status.h"
#include "coordinator/alerts/lifecycle.h"
#include "store/fleet/health.h"

namespace gpufarm {

absl::Status AlertOnHolds(Transaction& tx, absl::Duration patience) {
  ASSIGN_OR_RETURN(const std::vector<HoldNews> holds, TakeHoldNews(tx, patience));
  for (const HoldNews& hold : holds) {
    const std::string identity = absl::StrCat("held/", hold.device_id);
    if (hold.cause.empty()) {
      RETURN_IF_ERROR(ResolveAlert(tx, identity));
      continue;
    }
    v1::Alert alert = LabAlert(identity, "held", {hold.device});
    alert.set_summary(absl::StrCat(hold.device, " is held back (", hold.cause, ")"));
    alert.add_evidence(hold.reason);
    alert.set_next_step(absl::StrCat(
        "Remove the cause; 'gpufarm-agent doctor' tests the board. It returns by itself, or sooner "
        "after: gpufarm fleet check id=",
        hold.device_id));
    RETURN_IF_ERROR(RaiseAlert(tx, alert));
  }
  return absl::OkStatus();
}

}  // namespace gpufarm
