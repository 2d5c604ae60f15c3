#include "kernels/built/nvcc_options.h"

#include <re2/re2.h>

#include <optional>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"

namespace gpufarm {
namespace {

struct NvccOption {
  enum Takes { kNothing, kWord, kMacro, kPaths, kForPtxas, kForHost, kHostCompiler, kUnwanted };
  absl::string_view name;
  absl::string_view short_name;
  Takes takes;
};

constexpr NvccOption kNvccOptions[] = {
    {"--define-macro", "-D", NvccOption::kMacro},
    {"--undefine-macro", "-U", NvccOption::kMacro},
    {"--include-path", "-I", NvccOption::kPaths},
    {"--system-include", "-isystem", NvccOption::kPaths},
    {"--pre-include", "-include", NvccOption::kPaths},
    {"--generate-code", "-gencode", NvccOption::kWord},
    {"--gpu-architecture", "-arch", NvccOption::kWord},
    {"--gpu-code", "-code", NvccOption::kWord},
    {"--std", "-std", NvccOption::kWord},
    {"--Ofast-compile", "-Ofc", NvccOption::kWord},
    {"--optimize", "-O", NvccOption::kWord},
    {"--dopt", "-dopt", NvccOption::kWord},
    {"--maxrregcount", "-maxrregcount", NvccOption::kWord},
    {"--ftz", "-ftz", NvccOption::kWord},
    {"--fmad", "-fmad", NvccOption::kWord},
    {"--prec-div", "-prec-div", NvccOption::kWord},
    {"--prec-sqrt", "-prec-sqrt", NvccOption::kWord},
    {"--default-stream", "-default-stream", NvccOption::kWord},
    {"--ftemplate-depth", "-ftemplate-depth", NvccOption::kWord},
    {"--diag-suppress", "-diag-suppress", NvccOption::kWord},
    {"--jump-table-density", "-jtd", NvccOption::kWord},
    {"--static-global-template-stub", "-static-global-template-stub", NvccOption::kWord},
    {"--use_fast_math", "-use_fast_math", NvccOption::kNothing},
    {"--device-debug", "-G", NvccOption::kNothing},
    {"--restrict", "-restrict", NvccOption::kNothing},
    {"--extra-device-vectorization", "-extra-device-vectorization", NvccOption::kNothing},
    {"--expt-relaxed-constexpr", "-expt-relaxed-constexpr", NvccOption::kNothing},
    {"--extended-lambda", "-extended-lambda", NvccOption::kNothing},
    {"--expt-extended-lambda", "-expt-extended-lambda", NvccOption::kNothing},
    {"--allow-unsupported-compiler", "-allow-unsupported-compiler", NvccOption::kNothing},
    {"--disable-warnings", "-w", NvccOption::kNothing},
    {"--generate-line-info", "-lineinfo", NvccOption::kNothing},
    {"--ptxas-options", "-Xptxas", NvccOption::kForPtxas},
    {"--compiler-options", "-Xcompiler", NvccOption::kForHost},
    {"--compiler-bindir", "-ccbin", NvccOption::kHostCompiler},
    // Their values could be taken for options.
    {"--linker-options", "-Xlinker", NvccOption::kUnwanted},
    {"--nvlink-options", "-Xnvlink", NvccOption::kUnwanted},
    {"--fatbin-options", "-Xfatbin", NvccOption::kUnwanted},
    {"--cudafe-options", "-Xcudafe", NvccOption::kUnwanted},
    {"--output-file", "-o", NvccOption::kUnwanted}};

// The value that is joined to the option's name, if the word is that option.
std::optional<std::string> JoinedValue(const NvccOption& option, absl::string_view word) {
  for (const absl::string_view name : {option.name, option.short_name}) {
    absl::string_view rest = word;
    if (!absl::ConsumePrefix(&rest, name)) continue;
    if (rest.empty()) return "";
    if (option.takes == NvccOption::kNothing) continue;
    const bool may_touch = (name.size() == 2 && name != "-o") || name == "-isystem";
    if (absl::ConsumePrefix(&rest, "=") || may_touch) return std::string(rest);
  }
  return std::nullopt;
}

class OptionKeeper {
 public:
  OptionKeeper(const std::function<fs::path(const std::string&)>& locate, OtherOptions others)
      : locate_(locate), others_(others) {}

  absl::Status Read(const std::vector<std::string>& words) {
    for (size_t i = 0; i < words.size(); ++i) {
      const auto* option =
          std::find_if(std::begin(kNvccOptions), std::end(kNvccOptions),
                       [&](const NvccOption& each) { return JoinedValue(each, words[i]); });
      if (option == std::end(kNvccOptions)) {
        RETURN_IF_ERROR(Other(words[i]));
        continue;
      }
      std::string value = *JoinedValue(*option, words[i]);
      if (value.empty() && option->takes != NvccOption::kNothing) {
        if (++i == words.size()) return BadInput(words.back(), " needs a value");
        value = words[i];
      }
      RETURN_IF_ERROR(Keep(*option, value));
    }
    return absl::OkStatus();
  }

  std::vector<std::string> kept;

 private:
  absl::Status Other(absl::string_view word) const {
    if (others_ == OtherOptions::kDrop) return absl::OkStatus();
    return BadInput("'", ValidUtf8(word),
                    "' is not one of the nvcc options that shape device code");
  }

  void Add(const NvccOption& option, absl::string_view value) {
    kept.push_back(absl::StrCat(option.name, value.empty() ? "" : "=", value));
  }

  absl::Status Keep(const NvccOption& option, const std::string& value) {
    static const RE2 kWord(R"([\w.,=+\[\]]+)");
    static const RE2 kMacro(R"([A-Za-z_]\w*(\([\w, .]*\))?(,\w+)*(=[^\n\r\x00]*)?)", RE2::Latin1);
    // A database may name any program, so only the system's own compilers are taken from it.
    static const RE2 kSystemCompiler(
        R"((/usr/bin/)?(\w+-linux-gnu-)?(gcc|g\+\+|clang(\+\+)?)(-\d+)?)");
    const std::string unquoted = absl::StrReplaceAll(value, {{"\"", ""}});
    switch (option.takes) {
      case NvccOption::kNothing:
        break;
      case NvccOption::kWord:
        if (RE2::FullMatch(unquoted, kWord)) break;
        return BadInput("'", ValidUtf8(value), "' is no value for ", option.short_name);
      case NvccOption::kMacro:
        if (!RE2::FullMatch(value, kMacro)) return BadInput("'", ValidUtf8(value), "' is no macro");
        Add(option, value);
        return absl::OkStatus();
      case NvccOption::kPaths:
        return KeepPaths(option, value);
      case NvccOption::kForPtxas:
      case NvccOption::kForHost:
        return KeepForwarded(option, unquoted);
      case NvccOption::kHostCompiler:
        if (RE2::FullMatch(unquoted, kSystemCompiler) &&
            FindOnPath(fs::path(unquoted).filename().string()).ok()) {
          break;
        }
        [[fallthrough]];
      case NvccOption::kUnwanted:
        return Other(absl::StrCat(option.short_name, " ", value));
    }
    Add(option, unquoted);
    return absl::OkStatus();
  }

  absl::Status KeepPaths(const NvccOption& option, const std::string& list) {
    for (const absl::string_view name : absl::StrSplit(list, ',', absl::SkipEmpty())) {
      fs::path path = locate_(std::string(name));
      // A header that is not beside the command is looked for on the include path.
      std::error_code ignored;
      if (option.short_name == "-include" && !fs::exists(path, ignored)) path = std::string(name);
      RETURN_IF_ERROR(CheckPathForNvcc(path));
      Add(option, path.string());
    }
    return absl::OkStatus();
  }

  absl::Status KeepForwarded(const NvccOption& option, std::string list) {
    static const RE2 kSpacedValue(R"(([\w-])[ ,]+(\w))");
    static const RE2 kForPtxas(
        R"(-O=?\d|-v|--?(opt-level|dlcm|dscm|flcm|fscm|(def|force)-(load|store)-cache|maxrregcount|)"
        R"(fmad|maxntid|minnctapersm|regUsageLevel|register-usage-level|)"
        R"(allow-expensive-optimizations)=\w+)");
    // Only its preprocessor runs.
    static const RE2 kForHost(
        R"(-[DU]\w+(=\w+)?|-m\w[\w=.-]*|-pthread|-f(no-)?(openmp|exceptions|rtti|(un)?signed-char))");
    static const RE2 kRunsCode("-mllvm.*");
    const bool for_ptxas = option.takes == NvccOption::kForPtxas;
    if (for_ptxas) RE2::GlobalReplace(&list, kSpacedValue, "\\1=\\2");
    const std::vector<std::string> parts =
        absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty());
    for (const std::string& part : parts) {
      if (RE2::FullMatch(part, for_ptxas ? kForPtxas : kForHost) &&
          !RE2::FullMatch(part, kRunsCode)) {
        Add(option, part);
      } else {
        RETURN_IF_ERROR(Other(absl::StrCat(option.short_name, " ", part)));
      }
    }
    return absl::OkStatus();
  }

  const std::function<fs::path(const std::string&)>& locate_;
  OtherOptions others_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> KeepNvccOptions(
    const std::vector<std::string>& words,
    const std::function<fs::path(const std::string&)>& locate, OtherOptions others) {
  OptionKeeper keeper(locate, others);
  RETURN_IF_ERROR(keeper.Read(words));
  return std::move(keeper.kept);
}

absl::Status CheckPathForNvcc(const fs::path& path) {
  static const RE2 kUnsafe(R"([\x00-\x1f"$`\\,]|^[-@])", RE2::Latin1);
  if (!RE2::PartialMatch(path.string(), kUnsafe)) return absl::OkStatus();
  return BadInput("nvcc cannot be given the path ", ValidUtf8(path.string()),
                  ": it has a comma, or a character that a shell would interpret");
}

}  // namespace gpufarm
