#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_split.h"
#include "base/status.h"

namespace gpufarm {
namespace {

absl::Status FileError(absl::string_view action, const fs::path& path) {
  const absl::StatusCode code = errno == ENOENT ? absl::StatusCode::kNotFound
                                : errno == ENOSPC || errno == EIO
                                    ? absl::StatusCode::kUnavailable
                                    : absl::StatusCode::kInvalidArgument;
  return {code, absl::StrCat("cannot ", action, " ", path.string(), ": ", std::strerror(errno))};
}

bool WriteAll(int fd, absl::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const fs::path& path, uint64_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info {};
  if (!file.valid() || fstat(file.get(), &info) != 0) return FileError("read", path);
  const auto too_large = [&] {
    return BadInput(path.string(), " is larger than the limit of ", limit, " bytes");
  };
  if (static_cast<uint64_t>(info.st_size) > limit) return too_large();

  std::string content;
  content.reserve(static_cast<size_t>(info.st_size));
  std::array<char, 1 << 16> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) return FileError("read", path);
    if (count > 0) content.append(block.data(), static_cast<size_t>(count));
    if (content.size() > limit) return too_large();
  }
  return content;
}

absl::Status WriteFile(const fs::path& path, absl::string_view content, fs::perms permissions) {
  std::error_code ignored;
  // A pipe must not be replaced, nor /dev/stdout even where it leads to a plain file.
  if (fs::is_other(path, ignored) || path.parent_path() == "/dev" ||
      path.parent_path() == "/dev/fd") {
    const Descriptor stream(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    return stream.valid() && WriteAll(stream.get(), content) ? absl::OkStatus()
                                                             : FileError("write", path);
  }
  std::string partial = path.string() + ".partial-XXXXXX";
  const Descriptor file(mkostemp(partial.data(), O_CLOEXEC));
  if (!file.valid()) return FileError("write", path);
  if (!WriteAll(file.get(), content) || fchmod(file.get(), static_cast<mode_t>(permissions)) != 0 ||
      fsync(file.get()) != 0 || rename(partial.c_str(), path.c_str()) != 0) {
    absl::Status failure = FileError("write", path);
    unlink(partial.c_str());
    return failure;
  }
  const Descriptor folder(open(fs::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.valid() && fsync(folder.get()) != 0) return FileError("sync the folder of", path);
  return absl::OkStatus();
}

absl::Status MakeFolders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return BadInput("cannot make the folder ", path.string(), ": ", error.message());
  return absl::OkStatus();
}

fs::path OwnExecutable() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored);
}

absl::StatusOr<fs::path> FindOnPath(absl::string_view name) {
  const char* path = std::getenv("PATH");
  for (absl::string_view folder :
       absl::StrSplit(path != nullptr ? path : "", ':', absl::SkipEmpty())) {
    fs::path candidate = absl::StrCat(folder, "/", name);
    std::error_code ignored;
    if (fs::is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return absl::NotFoundError(absl::StrCat(name, " is not on the PATH"));
}

absl::StatusOr<TempFolder> TempFolder::Make() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) return absl::UnavailableError(absl::StrCat("TMPDIR: ", error.message()));
  // Children that run in other folders are told of it.
  std::string pattern = fs::absolute(parent) / "gpufarm-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) return FileError("make", pattern);
  return TempFolder(pattern);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

Descriptor::~Descriptor() {
  if (valid()) close(fd_);
}

absl::StatusOr<Descriptor> LockFile(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid()) return FileError("open", path);
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::AlreadyExistsError(absl::StrCat("another process holds ", path.string()));
  }
  return file;
}

}  // namespace gpufarm
