#include "coordinator/fleet/calibrations.h"

#include "base/status.h"
#include "counters/devices/device_specs.h"
#include "store/fleet/devices.h"

namespace gpufarm {

absl::StatusOr<v1::StoredCalibration> SaveCalibration(const Call& call,
                                                      const v1::StoredCalibration& request) {
  RETURN_IF_ERROR(ValidateDeviceSpec(request.calibration().spec()));
  return AddCalibration(call.tx, request);
}

}  // namespace gpufarm
