#pragma once

#include "absl/time/time.h"
#include "absl/types/span.h"

namespace gpufarm {

// Whether the median's 95% confidence interval, which assumes no distribution, lies within 1% of
// it, or within 128 ns; from 60 samples on, 256 ns.
bool MedianHasSettled(absl::Span<const double> samples_ns);

// How many more launches to time, given those timed so far and the wall time that they took with
// all their preparation; 0 once the median has settled or the case has had its share of time.
int LaunchesStillWanted(absl::Span<const double> samples_ns, absl::Duration spent);

}  // namespace gpufarm
