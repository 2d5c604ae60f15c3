#include "agent/common/results.h"

namespace gpufarm {

void LabelResult(const v1::Device& device, const v1::CaseSpec& spec, v1::Cache::Mode cache,
                 v1::Measurement& measurement) {
  const bool one_launch = !spec.whole() && !spec.has_command();
  *measurement.mutable_case_() = spec.id();
  measurement.set_kernel(one_launch ? spec.launch().entry() : spec.id().kernel());
  measurement.set_device(device.model());
  measurement.set_compute_capability(device.compute_capability());
  measurement.set_origin(v1::Origin::measured);
  measurement.set_cache(cache);
  measurement.mutable_conditions()->set_driver(device.driver());
  measurement.mutable_conditions()->set_toolkit(device.toolkit());
}

void AddDriverMetrics(const v1::Device& device, const v1::Launch& launch,
                      v1::Measurement& measurement) {
  auto& metrics = *measurement.mutable_metrics();
  const v1::Code& code = measurement.code();
  if (device.has_units()) metrics["units"] = device.units();
  if (device.has_max_clock_hz()) metrics["max_clock_hz"] = device.max_clock_hz();
  if (device.has_memory_bytes_per_second()) {
    metrics["peak_dram_bytes_per_second"] = device.memory_bytes_per_second();
  }
  if (code.has_registers()) metrics["registers_per_thread"] = code.registers();
  if (code.has_static_shared_bytes()) {
    metrics["shared_bytes_per_block"] = code.static_shared_bytes() + launch.dynamic_shared_bytes();
  }
}

}  // namespace gpufarm
