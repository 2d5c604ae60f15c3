#include "base/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/null_terminated.h"
#include "base/status.h"
#include "base/stopwatch.h"

namespace gpufarm {
namespace {

std::vector<std::string> ChildEnvironment(const Invocation& invocation) {
  std::vector<std::string> entries;
  for (char** entry = environ; !invocation.clean_environment && *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (invocation.environment.count(name) == 0) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : invocation.environment) {
    if (value) entries.push_back(absl::StrCat(name, "=", *value));
  }
  return entries;
}

}  // namespace

std::string ExitState::Describe() const {
  if (signal == 0) return absl::StrCat("exited with status ", code);
  return absl::StrCat("was ended by signal ", signal, " (", strsignal(signal), ")");
}

absl::StatusOr<Subprocess> Subprocess::Start(const Invocation& invocation) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup release = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };

  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const auto redirect = [&](int fd, const fs::path& path) {
    if (path.empty()) return;
    posix_spawn_file_actions_addopen(&actions, fd, path.c_str(), O_WRONLY | O_CREAT | O_APPEND,
                                     0644);
  };
  redirect(STDOUT_FILENO, invocation.output);
  redirect(STDERR_FILENO, invocation.errors);
  if (invocation.inherited >= 0) {
    posix_spawn_file_actions_adddup2(&actions, invocation.inherited, kInheritedDescriptor);
  }
  if (!invocation.folder.empty()) {
    const int error = posix_spawn_file_actions_addchdir_np(&actions, invocation.folder.c_str());
    if (error != 0) return absl::ErrnoToStatus(error, "entering " + invocation.folder.string());
  }

  // Daemons block and ignore signals; their children must not inherit that.
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> words = invocation.words;
  std::vector<std::string> environment = ChildEnvironment(invocation);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, words.at(0).c_str(), &actions, &attributes,
                                 NullTerminated(words).data(), NullTerminated(environment).data());
  if (error != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot start ", words[0], ": ", std::strerror(error)));
  }
  return Subprocess(pid, invocation.grace);
}

Subprocess::Subprocess(Subprocess&& other) noexcept
    : pid_(other.pid_), grace_(other.grace_), exit_(std::exchange(other.exit_, ExitState{})) {}

Subprocess::~Subprocess() { Kill(); }

bool Subprocess::EndsWithin(absl::Duration timeout) const {
  const Stopwatch waiting;
  while (true) {
    // WNOWAIT keeps the pid reserved, so the group that Kill signals is still ours.
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        info.si_pid != 0) {
      return true;
    }
    const absl::Duration waited = waiting.Elapsed();
    if (waited >= timeout) return false;
    absl::SleepFor(
        std::min({absl::Microseconds(200) + waited / 8, absl::Milliseconds(20), timeout - waited}));
  }
}

std::optional<ExitState> Subprocess::Wait(absl::Duration timeout) {
  if (!exit_ && EndsWithin(timeout)) Kill();
  return exit_;
}

void Subprocess::Signal(int signal) const {
  if (!exit_) kill(pid_, signal);
}

ExitState Subprocess::Kill() {
  if (!exit_) {
    if (grace_ > absl::ZeroDuration()) {
      kill(pid_, SIGTERM);
      EndsWithin(grace_);
    }
    kill(-pid_, SIGKILL);
    int state = 0;
    while (waitpid(pid_, &state, 0) < 0 && errno == EINTR) {
    }
    exit_ = WIFSIGNALED(state) ? ExitState{0, WTERMSIG(state)} : ExitState{WEXITSTATUS(state), 0};
  }
  return *exit_;
}

absl::StatusOr<Completed> RunProgram(Invocation invocation, absl::Duration timeout,
                                     const StopFlag* stop) {
  ASSIGN_OR_RETURN(const TempFolder streams, TempFolder::Make());
  invocation.output = streams.path() / "output";
  invocation.errors = streams.path() / "errors";
  ASSIGN_OR_RETURN(Subprocess child, Subprocess::Start(invocation));

  constexpr absl::Duration kSlice = absl::Milliseconds(50);
  std::optional<ExitState> exit;
  for (absl::Duration left = timeout; !(exit = child.Wait(std::min(left, kSlice)));) {
    if (stop != nullptr && stop->stopped()) return absl::CancelledError("cancelled");
    left -= kSlice;
    if (left <= absl::ZeroDuration()) {
      return absl::DeadlineExceededError(
          absl::StrCat(invocation.words[0], " did not end within ", absl::FormatDuration(timeout)));
    }
  }
  ASSIGN_OR_RETURN(std::string output, ReadFile(invocation.output));
  ASSIGN_OR_RETURN(std::string errors, ReadFile(invocation.errors));
  return Completed{*exit, std::move(output), std::move(errors)};
}

}  // namespace gpufarm
