#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "agent/runner/backend.h"
#include "base/compiler_log.h"

namespace gpufarm {

// Quotes the first error of a compiler's log. The whole log belongs in the case's own.
inline absl::Status CompileError(absl::string_view source, absl::string_view log) {
  return {kCompileError, absl::StrCat(source, " does not compile: ", FirstErrorLine(log))};
}

}  // namespace gpufarm
