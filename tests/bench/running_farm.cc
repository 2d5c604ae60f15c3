#include "tests/bench/running_farm.h"

#include <csignal>

#include "absl/algorithm/container.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "kernels/bundle.h"
#include "kernels/pack/pack.h"
#include "proto/json.h"

namespace gpufarm {

absl::StatusOr<std::unique_ptr<RunningFarm>> RunningFarm::Start(
    const std::vector<std::string>& flags,
    const std::map<std::string, std::optional<std::string>>& environment) {
  ASSIGN_OR_RETURN(TempFolder made, TempFolder::Make());
  std::unique_ptr<RunningFarm> farm(new RunningFarm(std::move(made)));
  const fs::path& folder = farm->folder_.path();
  Invocation up{{"gpufarm", "up", "--data", folder, "--listen", "127.0.0.1:0"}, environment};
  up.words.insert(up.words.end(), flags.begin(), flags.end());
  up.output = up.errors = folder / "log";
  ASSIGN_OR_RETURN(Subprocess started, Subprocess::Start(up));
  farm->up_.emplace(std::move(started));
  while (!farm->up_->Wait(absl::Milliseconds(20))) {
    const absl::StatusOr<std::string> saved = ReadFile(folder / "endpoint.json");
    if (!saved.ok()) continue;
    v1::Endpoint endpoint;
    RETURN_IF_ERROR(ParseJson(*saved, endpoint));
    farm->client_.emplace(endpoint);
    return farm;
  }
  return absl::UnavailableError("the farm did not start: " + ReadFile(up.errors).value_or(""));
}

RunningFarm::~RunningFarm() {
  if (!up_) return;
  up_->Signal(SIGTERM);
  up_->Wait(absl::Minutes(1));
}

absl::StatusOr<pid_t> RunningFarm::AgentPid() const {
  ASSIGN_OR_RETURN(const Completed found,
                   RunProgram({{"pgrep", "-P", absl::StrCat(up_->pid()), "-x", "gpufarm-agent"}},
                              absl::Minutes(1)));
  if (!found.exit.ok()) return absl::NotFoundError("the farm has no agent");
  return std::stoi(found.output);
}

absl::StatusOr<std::string> RunningFarm::AddSuite(
    const std::string& suite, const std::map<std::string, std::string>& files) const {
  ASSIGN_OR_RETURN(const v1::Bundle bundle, PackText(suite, files));
  return client_->Upload(EncodeBundle(bundle));
}

absl::StatusOr<int64_t> RunningFarm::Submit(const std::string& bundle,
                                            const std::string& selector) const {
  v1::SubmitRunRequest request;
  request.set_bundle(bundle);
  request.add_selectors(selector);
  ASSIGN_OR_RETURN(const v1::RunReply reply, client_->Call(kSubmitRun, request));
  return reply.run().id();
}

absl::Status RunningFarm::Await(int64_t run_id, v1::Progress::State state) const {
  for (;; absl::SleepFor(absl::Milliseconds(20))) {
    ASSIGN_OR_RETURN(const v1::Run run, client_->Call(kGetRun, RunNumber(run_id)));
    if (run.state() < state) continue;
    const auto went_well = [](const v1::Job& job) { return job.cases_failed() == 0; };
    if (run.state() <= v1::Progress::done && absl::c_all_of(run.jobs(), went_well))
      return absl::OkStatus();
    return absl::UnavailableError("a run went wrong: " + ToJson(run));
  }
}

absl::StatusOr<v1::Bundle> PackText(const std::string& suite,
                                    const std::map<std::string, std::string>& files) {
  ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Make());
  for (const auto& [name, content] : files)
    RETURN_IF_ERROR(WriteFile(folder.path() / name, content));
  RETURN_IF_ERROR(WriteFile(folder.path() / "bench.toml", suite));
  return PackSuite(folder.path() / "bench.toml");
}

}  // namespace gpufarm
