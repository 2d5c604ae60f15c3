#include "base/own_library.h"

#include "absl/strings/str_cat.h"

namespace gpufarm {

absl::StatusOr<fs::path> FindOwnLibrary(absl::string_view name, const fs::path& program) {
  const fs::path beside = program.parent_path();
  const fs::path installed = beside.parent_path() / "lib/gpufarm";
  for (const fs::path& folder : {beside, installed}) {
    const fs::path library = folder / std::string(name);
    if (std::error_code ignored; fs::exists(library, ignored)) return library;
  }
  return absl::FailedPreconditionError(
      absl::StrCat(name, " is neither in ", beside.string(), " nor in ", installed.string()));
}

absl::StatusOr<fs::path> PreloadableName(const fs::path& library, const fs::path& folder) {
  const auto whole = [](const fs::path& path) {
    return path.native().find_first_of(" :") == std::string::npos;
  };
  if (whole(library)) return library;
  fs::path link = folder / library.filename();
  if (!whole(link)) {
    return absl::FailedPreconditionError(
        absl::StrCat(library.string(),
                     " cannot be preloaded while both its path and TMPDIR hold a space or colon"));
  }
  std::error_code error;
  fs::create_symlink(fs::absolute(library), link, error);
  if (error) return absl::UnavailableError(link.string() + ": " + error.message());
  return link;
}

}  // namespace gpufarm
