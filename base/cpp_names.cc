#include "base/cpp_names.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace gpufarm {

std::string Demangled(const std::string& symbol) {
  constexpr size_t kLongestSymbol = 4096;
  std::string name = symbol;
  if (absl::StartsWith(symbol, "_Z") && symbol.size() <= kLongestSymbol) {
    const std::unique_ptr<char, decltype(&std::free)> text(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    if (text != nullptr) name = text.get();
  }
  return absl::StrReplaceAll(absl::StripPrefix(name, "void "),
                             {{"(anonymous namespace)::", ""}, {"<unnamed>::", ""}});
}

std::string BeforeOutermost(absl::string_view name, char wanted) {
  size_t end = 0;
  for (int depth = 0; end < name.size() && (name[end] != wanted || depth != 0); ++end) {
    depth += name[end] == '<' ? 1 : name[end] == '>' ? -1 : 0;
  }
  return std::string(name.substr(0, end));
}

}  // namespace gpufarm
