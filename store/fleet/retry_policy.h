#pragma once

#include "absl/time/time.h"

namespace gpufarm {

// What follows a fault of the lab.
struct RetryPolicy {
  // A job fails after this many faults.
  int attempts = 3;
  // Before the next attempt, multiplied by the faults so far. A held board's first health job waits
  // twice as long, and each further one twice as long again.
  absl::Duration delay = absl::Seconds(5);
  // A device is held after this many faults in a row.
  int faults_to_hold = 3;
};

}  // namespace gpufarm
