#include "agent/common/sampling.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/quantile.h"

namespace gpufarm {
namespace {

constexpr double kSettledFraction = 0.01;
// One sample of a GPU's events jitters by about 500 ns, however short the kernel.
constexpr double kSettledNs = 128;
// From here on twice that will do: runs differ by more than further samples would gain.
constexpr size_t kAmpleSamples = 60;
constexpr int kRoundLaunches = 10;
constexpr int kMostLaunches = 200;

// A case stops after this long, once it has that many samples.
struct SamplingLimit {
  absl::Duration spent;
  int samples;
};
constexpr SamplingLimit kSamplingLimits[] = {
    {absl::Milliseconds(150), 10}, {absl::Milliseconds(500), 5}, {absl::Seconds(1), 3}};

std::vector<double> Ascending(absl::Span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

}  // namespace

bool MedianHasSettled(absl::Span<const double> samples_ns) {
  const size_t count = samples_ns.size();
  if (count < 3) return false;
  // The number of samples below the true median is binomial, with a deviation of sqrt(n) / 2.
  const double rank = std::round((count + 1 - 1.96 * std::sqrt(count)) / 2);
  const auto outside = static_cast<size_t>(std::max(rank - 1, 0.0));
  const std::vector<double> sorted = Ascending(samples_ns);
  const double half_width = (sorted[count - 1 - outside] - sorted[outside]) / 2;
  const double settled_ns = count < kAmpleSamples ? kSettledNs : 2 * kSettledNs;
  return half_width <= std::max(kSettledFraction * MedianOf(sorted), settled_ns);
}

int LaunchesStillWanted(absl::Span<const double> samples_ns, absl::Duration spent) {
  const int count = static_cast<int>(samples_ns.size());
  if (count == 0) return 1;
  if (count >= kMostLaunches || (count >= 2 * kRoundLaunches && MedianHasSettled(samples_ns))) {
    return 0;
  }
  for (const SamplingLimit& limit : kSamplingLimits) {
    if (spent >= limit.spent && count >= limit.samples) return 0;
  }
  // Rounds stay short, so that the limits are kept and a hang is noticed soon.
  const double fitting = count * absl::FDivDuration(absl::Milliseconds(20), spent);
  const double most = std::min(kRoundLaunches, kMostLaunches - count);
  return static_cast<int>(std::clamp(fitting, 1.0, most));
}

}  // namespace gpufarm
