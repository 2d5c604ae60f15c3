#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/files.h"

namespace gpufarm {

// One of gpufarm's own shared libraries, which lie beside `program` or in ../lib/gpufarm from it.
absl::StatusOr<fs::path> FindOwnLibrary(absl::string_view name,
                                        const fs::path& program = OwnExecutable());

// A name for `library` in LD_PRELOAD, which spaces and colons divide. If its own has one, this is a
// new link in `folder`.
absl::StatusOr<fs::path> PreloadableName(const fs::path& library, const fs::path& folder);

}  // namespace gpufarm
