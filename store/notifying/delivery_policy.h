#pragma once

#include "absl/time/time.h"

namespace gpufarm {

struct DeliveryPolicy {
  // For one try.
  absl::Duration timeout = absl::Seconds(20);
  // A message's wait doubles with each failure. Its channel rests for the first of these.
  absl::Duration first_retry = absl::Seconds(5);
  absl::Duration longest_retry = absl::Minutes(10);
  // A message that fails at this age is given up. It is long enough for a weekend.
  absl::Duration patience = absl::Hours(72);
  // How long the messages that were given up are counted.
  absl::Duration memory = absl::Hours(30 * 24);
  // How often a channel that forgets open alerts is told again.
  absl::Duration repeat = absl::Minutes(5);
};

}  // namespace gpufarm
