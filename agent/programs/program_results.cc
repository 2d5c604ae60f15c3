#include "agent/programs/program_results.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/common/results.h"
#include "agent/common/sampling.h"
#include "base/quantile.h"
#include "base/text.h"
#include "counters/catalogue/derive.h"

namespace gpufarm {
namespace {

void SetSizes(const uint64_t* sizes, v1::Dim3& extent) {
  extent.set_x(sizes[0]);
  extent.set_y(sizes[1]);
  extent.set_z(sizes[2]);
}

void AddMeanCounters(const ProgramKernel& kernel, v1::Measurement& result) {
  std::map<std::string, std::pair<double, int>> sums;
  for (const auto& launch : kernel.counted) {
    for (const auto& [name, value] : launch) {
      sums[name].first += value;
      ++sums[name].second;
    }
  }
  for (const auto& [name, sum] : sums) (*result.mutable_native())[name] = sum.first / sum.second;
}

std::string LastLines(absl::string_view output) {
  constexpr size_t kLines = 3;
  constexpr size_t kLongestLine = 300;
  std::vector<std::string> lines;
  for (const absl::string_view line : absl::StrSplit(output, '\n', absl::SkipWhitespace())) {
    if (lines.size() == kLines) lines.erase(lines.begin());
    lines.push_back(ValidUtf8(absl::StripTrailingAsciiWhitespace(line).substr(0, kLongestLine)));
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace

v1::Measurement KernelResult(const Gpu& gpu, const ProgramKernel& kernel,
                             const v1::Measurement& whole) {
  const LaunchShape& main = kernel.MainShape();
  const Geometry& geometry = main.example.geometry;
  v1::Measurement result;
  result.set_part(kernel.name);
  result.set_kernel(kernel.name);
  result.set_device(whole.device());
  result.set_compute_capability(whole.compute_capability());
  result.set_cache(whole.cache());
  *result.mutable_conditions() = whole.conditions();
  result.set_launches(main.launches);
  result.mutable_timing()->mutable_samples_ns()->Add(main.samples_ns.begin(),
                                                     main.samples_ns.end());
  result.mutable_timing()->set_stable(MedianHasSettled(main.samples_ns));
  if (main.example.registers > 0) {
    result.mutable_code()->set_registers(main.example.registers);
    (*result.mutable_metrics())["shared_bytes_per_block"] = main.example.shared_bytes;
  }
  if (geometry[3] > 0) {
    SetSizes(&geometry[0], *result.mutable_grid());
    SetSizes(&geometry[3], *result.mutable_block());
  } else if (geometry[0] > 0) {
    (*result.mutable_metrics())["threads"] = 1.0 * geometry[0] * geometry[1] * geometry[2];
  }
  if (kernel.shapes.size() > 1) {
    result.add_notes(absl::StrCat("launched in ", kernel.shapes.size(),
                                  " geometries: this is the one with the most threads in all, in ",
                                  main.launches, " of ", kernel.launches, " launches"));
  }
  (*result.mutable_metrics())["launches"] = kernel.launches;
  (*result.mutable_metrics())["total_duration_ns"] = MedianOf(kernel.total_ns);
  AddMeanCounters(kernel, result);
  AddDriverMetrics(gpu.device(), {}, result);
  DeriveMetrics(gpu.chip, result);
  return result;
}

void SetFailure(const std::string& what, const CommandEnd& end, double timeout_seconds,
                v1::Measurement& whole) {
  std::string error = absl::StrCat(what, " ", end.exit.Describe());
  whole.set_outcome(end.exit.signal != 0 ? v1::Measurement::crashed : v1::Measurement::exit_error);
  if (end.timed_out) {
    error = absl::StrCat(what, " did not end within its timeout of ", timeout_seconds, " s");
    whole.set_outcome(v1::Measurement::timed_out);
  } else if (end.flooded) {
    error = what + " was ended for printing more than 1 GiB";
  }
  const std::string said = LastLines(end.output);
  whole.set_error(said.empty() ? error : absl::StrCat(error, ":\n", said));
  (*whole.mutable_metrics())["wall_time_ns"] = end.wall_ns;
}

}  // namespace gpufarm
