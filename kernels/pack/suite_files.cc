#include "kernels/pack/suite_files.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "kernels/elements.h"
#include "kernels/suite_limits.h"

namespace gpufarm {
namespace {

std::string LineDirective(int line, const std::string& file) {
  return absl::StrCat("#line ", line, " \"", absl::Utf8SafeCEscape(file), "\"\n");
}

absl::Status TooManyBytes(const std::string& key) {
  return BadInput("with ", key.substr(0, key.find("//")), " the suite's files pass the limit of ",
                  kMaxBundleBytes, " bytes");
}

// Whether a block comment is open at the end of `line`.
bool EndsInComment(absl::string_view line, bool in_comment) {
  for (size_t at = 0; at + 1 < line.size(); ++at) {
    const absl::string_view pair = line.substr(at, 2);
    if (!in_comment && pair == "//") break;
    if (!in_comment && line[at] == '"') {
      at = std::min(line.find('"', at + 1), line.size());
    } else if (pair == (in_comment ? "*/" : "/*")) {
      in_comment = !in_comment;
      ++at;
    }
  }
  return in_comment;
}

}  // namespace

absl::Status CheckInside(const fs::path& root, const fs::path& file) {
  if (root.empty()) return absl::OkStatus();
  std::error_code ignored;
  const fs::path way = fs::relative(fs::absolute(file), root, ignored);
  if (!way.empty() && *way.begin() != "..") return absl::OkStatus();
  return BadInput(file.string(), " leads out of the repository");
}

absl::Status SuiteFiles::Store(const std::string& key, std::string content) {
  total_bytes_ += content.size();
  if (total_bytes_ > kMaxBundleBytes) return TooManyBytes(key);
  (*bundle_.mutable_files())[key] = std::move(content);
  return absl::OkStatus();
}

absl::StatusOr<std::string> SuiteFiles::Add(const std::string& path) {
  std::string key = fs::path(path).lexically_normal();
  if (bundle_.files().contains(key)) return key;
  RETURN_IF_ERROR(CheckInside(root_, folder_ / key));
  ASSIGN_OR_RETURN(std::string content, ReadFile(folder_ / key, kMaxBundleBytes));
  RETURN_IF_ERROR(Store(key, std::move(content)));
  return key;
}

absl::StatusOr<std::string> SuiteFiles::AddRaw(const std::string& path, const v1::Buffer& buffer) {
  static const RE2 kOtherFormat(R"((?i)\.(csv|tsv|txt|json|xlsx?|npz|mat|h5|hdf5|pt|safetensors|)"
                                R"(gz|zip|jpe?g|bmp|tiff?|exr|p[gp]m))");
  ASSIGN_OR_RETURN(std::string key, Add(path));
  const std::string& bytes = Content(key);
  if (bytes.empty()) return BadInput(path, " is empty");
  const size_t size = ElementSize(buffer.type());
  // A kernel that reads bytes may well be a parser or a decoder.
  if (size == 1 && !buffer.has_image()) return key;

  const std::string extension = fs::path(path).extension();
  const std::string type(v1::Element::Type_Name(buffer.type()));
  if (RE2::FullMatch(extension, kOtherFormat)) {
    return BadInput(path, ": a ", extension, " file is not decoded: save it as .npy or PNG, or ",
                    "name it .bin if its bytes are ", type, " already");
  }
  if (absl::StartsWith(bytes, kNpyMagic)) {
    return BadInput(path, " was saved by NumPy, with a header: name it .npy");
  }
  if (bytes.size() % size != 0) {
    return BadInput(path, " has ", Plural(bytes.size(), "byte"), ", which is no whole number of ",
                    type);
  }
  return key;
}

absl::StatusOr<const DataFile*> SuiteFiles::Decode(const std::string& path) {
  const fs::path name = fs::path(path).lexically_normal();
  const std::string extension = absl::AsciiStrToLower(name.extension().string());
  if (extension != ".npy" && extension != ".png") return nullptr;
  if (const auto known = decoded_.find(name); known != decoded_.end()) return &known->second;
  RETURN_IF_ERROR(CheckInside(root_, folder_ / name));
  ASSIGN_OR_RETURN(const std::string file, ReadFile(folder_ / name, kMaxBundleBytes));
  ASSIGN_OR_RETURN(DataFile data,
                   At(path, extension == ".npy" ? DecodeNpy(file) : DecodePng(file)));
  decoded_bytes_ += data.bytes.size();
  if (decoded_bytes_ > kMaxBundleBytes) return TooManyBytes(path);
  return &(decoded_[name] = std::move(data));
}

absl::StatusOr<std::string> SuiteFiles::AddDecoded(const std::string& path, v1::Element::Type type,
                                                   int64_t channels) {
  ASSIGN_OR_RETURN(const DataFile* data, Decode(path));
  std::string key =
      absl::StrCat(fs::path(path).lexically_normal().string(),
                   "//decoded:", v1::Element::Type_Name(type), ":", data->picture ? channels : 0);
  if (bundle_.files().contains(key)) return key;
  if (data->picture) {
    ASSIGN_OR_RETURN(std::string converted, At(path, ConvertPicture(*data, type, channels)));
    RETURN_IF_ERROR(Store(key, std::move(converted)));
  } else if (data->type == type) {
    RETURN_IF_ERROR(Store(key, data->bytes));
  } else {
    return BadInput(path, " holds ", v1::Element::Type_Name(data->type), ", not ",
                    v1::Element::Type_Name(type), ": save it with astype, or change the type here");
  }
  return key;
}

std::string SuiteFiles::Resolve(const std::string& name,
                                const std::vector<std::string>& folders) const {
  for (const std::string& folder : folders) {
    const fs::path path = fs::path(folder) / name;
    if (std::error_code ignored; fs::is_regular_file(folder_ / path, ignored)) return path;
  }
  return "";
}

absl::Status SuiteFiles::Inline(const std::string& key,
                                const std::vector<std::string>& include_dirs,
                                std::vector<std::string>& includers, std::string& text) {
  static const RE2 kInclude(R"(\s*#\s*include\s*(["<])([^">]+)[">](.*))", RE2::Latin1);
  static const RE2 kPragmaOnce(R"(\s*#\s*pragma\s+once\s*(//.*)?)", RE2::Latin1);
  constexpr size_t kMaxIncludeDepth = 64;
  // A file that includes itself, however indirectly, can only be relying on its guard.
  if (std::find(includers.begin(), includers.end(), key) != includers.end())
    return absl::OkStatus();
  if (includers.size() == kMaxIncludeDepth) return BadInput(key, ": includes nest too deeply");
  includers.push_back(key);

  text += LineDirective(1, key);
  int number = 0;
  bool in_comment = false;
  bool guarded = false;
  for (absl::string_view view :
       absl::StrSplit(absl::StripPrefix(Content(key), "\xEF\xBB\xBF"), '\n')) {
    const std::string line(absl::StripSuffix(view, "\r"));
    ++number;
    std::string quote;
    std::string name;
    std::string rest;
    std::string found;
    if (!in_comment && RE2::FullMatch(line, kInclude, &quote, &name, &rest)) {
      std::vector<std::string> folders = include_dirs;
      if (quote == "\"") folders.insert(folders.begin(), fs::path(key).parent_path());
      found = Resolve(name, folders);
    }
    if (!found.empty()) {
      ASSIGN_OR_RETURN(const std::string included, Add(found));
      RETURN_IF_ERROR(Inline(included, include_dirs, includers, text));
      absl::StrAppend(&text, LineDirective(number, key), rest, "\n");
    } else if (!in_comment && !guarded && RE2::FullMatch(line, kPragmaOnce)) {
      guarded = true;
      const std::string guard = "GPUFARM_ONCE_" + absl::BytesToHexString(key);
      absl::StrAppend(&text, "#ifndef ", guard, "\n#define ", guard, "\n",
                      LineDirective(number + 1, key));
    } else {
      absl::StrAppend(&text, line, "\n");
      // A #line inside a skipped branch is ignored, so numbering is restored after each branch.
      static const RE2 kEndOfBranch(R"(\s*#\s*(else|elif|endif)\b[^\\*]*)", RE2::Latin1);
      if (!in_comment && RE2::FullMatch(line, kEndOfBranch)) text += LineDirective(number + 1, key);
    }
    in_comment = EndsInComment(line, in_comment);
    if (text.size() > kMaxSourceBytes) {
      return BadInput(includers.front(), " with its includes is larger than the limit of ",
                      kMaxSourceBytes, " bytes");
    }
  }
  if (guarded) text += "#endif\n";
  includers.pop_back();
  return absl::OkStatus();
}

absl::StatusOr<std::string> SuiteFiles::AddInlined(const std::string& key,
                                                   const std::vector<std::string>& include_dirs) {
  // No normalised path has "//" in it, so this key is nobody's file.
  std::string inlined_key = absl::StrCat(key, "//inlined:", absl::StrJoin(include_dirs, ":"));
  if (bundle_.files().contains(inlined_key)) return inlined_key;
  std::vector<std::string> includers;
  std::string text;
  RETURN_IF_ERROR(Inline(key, include_dirs, includers, text));
  RETURN_IF_ERROR(Store(inlined_key, std::move(text)));
  return inlined_key;
}

}  // namespace gpufarm
