#pragma once

#include <string>

#include "absl/status/status.h"
#include "base/files.h"

namespace gpufarm {

// One consistent moment of the database, while it is in use, by the pg_dump on the PATH.
absl::Status DumpDatabase(const std::string& url, const fs::path& file);

// All or nothing, and only into a database that holds no farm.
absl::Status RestoreDatabase(const std::string& url, const fs::path& file);

}  // namespace gpufarm
