#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace gpufarm {

// A kernel's or a variable's symbol, or what any demangler made of it, without "void" in front and
// without unnamed namespaces: "fill<float>(float*, int)".
std::string Demangled(const std::string& symbol);

// The text before the first `wanted` that stands outside all template arguments, else all of it.
std::string BeforeOutermost(absl::string_view name, char wanted);

}  // namespace gpufarm
