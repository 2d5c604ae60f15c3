#pragma once

#include "absl/status/statusor.h"
#include "model/ptx/module.h"

namespace gpufarm::model {

// `text` must outlive the module. It checks syntax only, so that an instruction which the model
// lacks fails just the kernels that execute it. Errors give the line.
absl::StatusOr<Module> ParsePtx(absl::string_view text);

}  // namespace gpufarm::model
