#include "counters/readers/ncu_launch.h"

#include <re2/re2.h>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "counters/catalogue/derive.h"

namespace gpufarm {
namespace {

// ncu prints two decimals or none, so the point of "17.727 cycle" separates thousands.
bool IsWholeCount(absl::string_view unit, absl::string_view value) {
  static const RE2 thousands("[1-9]\\d{0,2}\\.\\d{3}");
  const bool counts = unit == "cycle" || unit == "byte" || unit == "inst" || unit == "sector" ||
                      unit == "request" || unit == "thread" || unit == "ns" || unit == "nsecond";
  return counts && RE2::FullMatch({value.data(), value.size()}, thousands);
}

void ApplyDeviceAttributes(v1::Measurement& measurement) {
  const auto attribute = [&](const std::string& name) -> std::optional<double> {
    const auto found = measurement.native().find("device__attribute_" + name);
    return found == measurement.native().end() ? std::nullopt : std::optional(found->second);
  };
  const std::optional<double> major = attribute("compute_capability_major");
  const std::optional<double> minor = attribute("compute_capability_minor");
  if (major && minor) {
    measurement.set_compute_capability(absl::StrFormat("%g.%g", *major, *minor));
  }
  v1::Conditions& conditions = *measurement.mutable_conditions();
  if (const auto ecc = attribute("ecc_enabled")) conditions.set_ecc(*ecc != 0);
  // The driver limits a kernel's time only on a GPU that drives a display.
  if (const auto limit = attribute("kernel_exec_timeout")) conditions.set_display(*limit != 0);
}

}  // namespace

v1::Measurement& NcuLaunch::Start(absl::string_view kernel) {
  Finish();
  measurement_.emplace();
  measurement_->set_kernel(std::string(kernel));
  measurement_->mutable_conditions()->set_profiler("ncu");
  if (reading_.Overheard("uncontrolled GPU caches")) measurement_->set_cache(v1::Cache::warm);
  return *measurement_;
}

void NcuLaunch::Add(absl::string_view section, absl::string_view name, absl::string_view unit,
                    absl::string_view value) {
  if (!measurement_) return;
  if (absl::EqualsIgnoreCase(name, "device__attribute_display_name")) {
    measurement_->set_device(std::string(value));
    return;
  }
  // A total may be followed by its instances, "344 (32; 32)"; instances alone are no one value.
  if (absl::EndsWith(value, ")")) value = value.substr(0, value.find(" ("));
  if (absl::StrContains(value, ';')) return;

  std::string key(RestoreLetterCase(name));
  if (!section.empty() && !absl::StrContains(key, "__") && measurement_->native().contains(key)) {
    key = absl::StrCat(section, "/", key);
  }
  if (IsWholeCount(unit, value)) {
    reading_.Store(*measurement_, key, absl::StrReplaceAll(value, {{".", ""}}), unit);
  } else if (unit.empty()) {
    // Some values are words, such as the cache configuration.
    reading_.Store(*measurement_, key, value);
  } else {
    reading_.StoreNumber(*measurement_, key, value, unit);
  }
}

void NcuLaunch::Finish() {
  if (!measurement_) return;
  ApplyDeviceAttributes(*measurement_);
  reading_.Emit(*std::move(measurement_), "ncu");
  measurement_.reset();
}

void DescribeNcuLaunch(absl::string_view grid, absl::string_view block, absl::string_view device,
                       absl::string_view compute_capability, absl::string_view invocations,
                       v1::Measurement& measurement) {
  if (const auto size = ParseDim3(grid)) *measurement.mutable_grid() = *size;
  if (const auto size = ParseDim3(block)) *measurement.mutable_block() = *size;
  if (const std::optional<uint32_t> index = WholeNumber(device)) {
    measurement.set_device_index(*index);
  } else {
    measurement.set_device(std::string(device));
  }
  if (const std::optional<uint32_t> count = WholeNumber(invocations))
    measurement.set_launches(*count);
  if (const double version = CellReader().Read(compute_capability).value; version > 0) {
    measurement.set_compute_capability(absl::StrFormat("%.1f", version));
  }
}

}  // namespace gpufarm
