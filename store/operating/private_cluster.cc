#include "store/operating/private_cluster.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "store/sql/connection.h"
#include "store/views/reader_role.h"

namespace gpufarm {
namespace {

// The server reaches its folder through an inherited descriptor. So it needs no right to the
// folders above, which may be root's, and its socket's path is never too long.
constexpr const char* kInheritedFolder = "/proc/self/fd/9";

// Of the release that made the cluster, if there is one; else the newest.
absl::StatusOr<fs::path> FindPostgresPrograms(const fs::path& cluster) {
  int needed = 0;
  if (!absl::SimpleAtoi(ReadFile(cluster / "PG_VERSION").value_or(""), &needed)) needed = 0;
  int best = 0;
  std::error_code ignored;
  const fs::path releases = "/usr/lib/postgresql";
  for (const fs::directory_entry& entry : fs::directory_iterator(releases, ignored)) {
    int release = 0;
    if (absl::SimpleAtoi(entry.path().filename().string(), &release) &&
        (needed == 0 || release == needed) && fs::exists(entry.path() / "bin/initdb", ignored)) {
      best = std::max(best, release);
    }
  }
  if (best != 0) return releases / absl::StrCat(best) / "bin";
  if (const absl::StatusOr<fs::path> initdb = FindOnPath("initdb"); initdb.ok())
    return initdb->parent_path();
  return absl::FailedPreconditionError(
      absl::StrCat("PostgreSQL ", needed != 0 ? absl::StrCat(needed) : "13 or later",
                   " is not installed: install it, or put its initdb on the PATH"));
}

// The words that start a program as the cluster's owner, and end it if this process dies.
absl::StatusOr<std::vector<std::string>> AsClusterOwner(const fs::path& cluster) {
  std::vector<std::string> words = {"sh",    "-c",      R"(exec "$@" 9<"$0")",
                                    cluster, "setpriv", "--pdeathsig=INT"};
  if (geteuid() != 0) return words;
  const passwd* user = getpwnam("postgres");
  if (user == nullptr) user = getpwnam("nobody");
  if (user == nullptr)
    return absl::FailedPreconditionError("as root, PostgreSQL needs a user 'postgres' or 'nobody'");
  if (chown(cluster.c_str(), user->pw_uid, user->pw_gid) != 0) {
    return BadInput("cannot give ", cluster.string(), " to the user ", user->pw_name, ": ",
                    std::strerror(errno));
  }
  words.insert(words.end(), {absl::StrCat("--reuid=", user->pw_uid),
                             absl::StrCat("--regid=", user->pw_gid), "--clear-groups"});
  return words;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateCluster>> PrivateCluster::Start(
    const fs::path& folder, const std::optional<Address>& for_readers) {
  std::unique_ptr<PrivateCluster> started(new PrivateCluster);
  std::string host;
  if (for_readers) {
    host = absl::StrReplaceAll(for_readers->host, {{"[", ""}, {"]", ""}});
    started->port_ = for_readers->port;
  }
  const fs::path cluster = fs::absolute(folder);
  RETURN_IF_ERROR(MakeFolders(cluster));
  std::error_code ignored;
  fs::permissions(cluster, fs::perms::owner_all, ignored);
  ASSIGN_OR_RETURN(const fs::path programs, FindPostgresPrograms(cluster));
  ASSIGN_OR_RETURN(const std::vector<std::string> as_owner, AsClusterOwner(cluster));
  const auto invoke = [&](const char* program, std::initializer_list<std::string> arguments) {
    Invocation invocation{as_owner, {{"PGPORT", std::nullopt}}, "/"};
    invocation.words.insert(invocation.words.end(), {programs / program, "-D", kInheritedFolder});
    invocation.words.insert(invocation.words.end(), arguments);
    return invocation;
  };

  if (!fs::exists(cluster / "PG_VERSION", ignored)) {
    ASSIGN_OR_RETURN(const Completed made,
                     RunProgram(invoke("initdb", {"--username=gpufarm", "--auth=trust",
                                                  "--locale=C", "--encoding=UTF8"}),
                                absl::Minutes(5)));
    if (!made.exit.ok()) {
      return absl::FailedPreconditionError(absl::StrCat("cannot make a database in ",
                                                        cluster.string(), ": ",
                                                        absl::StripAsciiWhitespace(made.errors)));
    }
  }

  // What initdb wrote would trust every user over TCP too.
  RETURN_IF_ERROR(WriteFile(cluster / "gpufarm_hba.conf",
                            absl::StrCat("local all all trust\nhost postgres ",
                                         ReaderRoleOf("postgres"), " all scram-sha-256\n")));
  fs::permissions(cluster / "gpufarm_hba.conf", fs::perms::others_read, fs::perm_options::add,
                  ignored);
  started->folder_ = Descriptor(open(cluster.c_str(), O_PATH | O_CLOEXEC));
  Invocation server =
      invoke("postgres", {"-k", kInheritedFolder, "-h", host, "-p", absl::StrCat(started->port_),
                          "-c", absl::StrCat("hba_file=", kInheritedFolder, "/gpufarm_hba.conf")});
  server.output = server.errors = cluster.string() + ".log";
  ASSIGN_OR_RETURN(Subprocess process, Subprocess::Start(server));
  started->server_.emplace(std::move(process));
  // Recovery after a crash takes as long as it takes, so only the server's end stops the wait.
  while (!Connection::Open(started->Url()).ok()) {
    if (const std::optional<ExitState> exit = started->server_->Wait(absl::Milliseconds(20))) {
      const std::string log = ReadFile(server.errors).value_or("");
      return absl::FailedPreconditionError(
          absl::StrCat("PostgreSQL ", exit->Describe(), "; ", server.errors.string(), " ends:\n",
                       log.substr(log.size() - std::min<size_t>(log.size(), 1000))));
    }
  }
  return started;
}

PrivateCluster::~PrivateCluster() {
  if (!server_) return;
  server_->Signal(SIGINT);
  server_->Wait(absl::Minutes(2));
}

std::string PrivateCluster::Url(const std::string& database) const {
  return absl::StrCat("host=/proc/", getpid(), "/fd/", folder_.get(), " port=", port_,
                      " user=gpufarm dbname=", database);
}

}  // namespace gpufarm
