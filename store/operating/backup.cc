#include "store/operating/backup.h"

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/subprocess.h"
#include "store/sql/connection.h"

namespace gpufarm {
namespace {

absl::Status RunPostgresTool(const std::vector<std::string>& words, absl::StatusCode failure) {
  ASSIGN_OR_RETURN(const Completed done, RunProgram({words}, absl::InfiniteDuration()));
  if (done.exit.ok()) return absl::OkStatus();
  return {failure, absl::StripAsciiWhitespace(done.errors)};
}

}  // namespace

absl::Status DumpDatabase(const std::string& url, const fs::path& file) {
  const fs::path partial = file.string() + ".partial";
  RETURN_IF_ERROR(RunPostgresTool({"pg_dump", "--format=custom", "--no-password", "--dbname=" + url,
                                   "--file=" + partial.string()},
                                  absl::StatusCode::kUnavailable));
  std::error_code error;
  fs::rename(partial, file, error);
  return error ? BadInput(file.string(), ": ", error.message()) : absl::OkStatus();
}

absl::Status RestoreDatabase(const std::string& url, const fs::path& file) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Connection> connection, Connection::Open(url));
  ASSIGN_OR_RETURN(const int64_t farms,
                   connection->QueryInteger("SELECT count(to_regclass('migrations'))"));
  if (farms > 0)
    return absl::AlreadyExistsError("the database holds a farm already: restore into a new one");
  return RunPostgresTool({"pg_restore", "--single-transaction", "--no-owner", "--no-privileges",
                          "--no-password", "--dbname=" + url, fs::absolute(file)},
                         absl::StatusCode::kInvalidArgument);
}

}  // namespace gpufarm
