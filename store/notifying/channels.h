#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/channel.pb.h"
#include "store/sql/database.h"

namespace gpufarm {

// AlreadyExists if the name is in use.
absl::Status CreateChannel(Transaction& tx, const v1::AlertChannel& description,
                           const v1::Destination& destination, const std::string& creator);
absl::Status DropChannel(Transaction& tx, const std::string& name);

// By name, each with its backlog and last error.
absl::StatusOr<v1::ChannelList> LoadChannels(Transaction& tx);
absl::StatusOr<v1::Destination> LoadDestination(Transaction& tx, const std::string& name);

struct HeldChannel {
  int64_t id;
  v1::AlertChannel description;
};
// All of them. None can be dropped until the transaction ends.
absl::StatusOr<std::vector<HeldChannel>> HoldChannels(Transaction& tx);

// Remembers how the latest try to reach the channel went.
absl::Status RecordChannelOutcome(Transaction& tx, const std::string& name,
                                  const absl::Status& outcome);

}  // namespace gpufarm
