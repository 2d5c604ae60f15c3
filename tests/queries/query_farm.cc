#include "tests/queries/query_farm.h"

#include <map>

#include "store/fleet/devices.h"
#include "store/results/results.h"

namespace gpufarm {

QueryFarm::QueryFarm() {
  EXPECT_OK(database_.Transact([](Transaction& tx) -> absl::Status {
    ASSIGN_OR_RETURN(const AgentSession session, OpenSession(tx, "lab", absl::Hours(1)));
    return RegisterDevices(tx, session.agent_id, FromText<v1::Hello>(R"(
        name: 'lab' labels { key: 'rack' value: 'north' }
        devices { slot: 'cuda0' uuid: 'a' api: cuda model: 'NVIDIA H100 80GB HBM3' vendor: 'nvidia'
                  architecture: 'hopper' compute_capability: '9.0' }
        devices { slot: 'cuda1' uuid: 'b' api: cuda model: 'Xavier' vendor: 'nvidia'
                  architecture: 'volta' compute_capability: '7.2' })"));
  }));
}

QueryFarm::Entry QueryFarm::Timed(int64_t device, const std::string& kernel, int n,
                                  double nanoseconds, const std::string& more) {
  v1::Measurement measurement;
  measurement.set_origin(v1::Origin::measured);
  v1::Case& id = *measurement.mutable_case_();
  id.set_suite("nightly");
  id.set_kernel(kernel);
  id.set_label(absl::StrCat("n=", n));
  (*id.mutable_params())["n"] = n;
  if (nanoseconds > 0) (*measurement.mutable_metrics())["duration_ns"] = nanoseconds;
  measurement.MergeFrom(FromText<v1::Measurement>(more));
  return {device, measurement};
}

int64_t QueryFarm::AddRun(const std::vector<Entry>& entries, const std::string& provenance,
                          bool in_series) {
  const absl::Time time =
      absl::FromCivil(absl::CivilHour(2030, 1, ++days_, 12), absl::UTCTimeZone());
  NewRun run;
  run.suite = entries.at(0).measurement.case_().suite();
  run.in_series = in_series;
  run.provenance = FromText<v1::Provenance>(provenance);
  std::map<int64_t, std::vector<v1::Measurement>> by_device;
  for (const Entry& entry : entries) by_device[entry.device].push_back(entry.measurement);
  return database_
      .Transact([&](Transaction& tx) -> absl::StatusOr<int64_t> {
        ASSIGN_OR_RETURN(const int64_t run_id, CreateRun(tx, run));
        for (const auto& [device, measurements] : by_device) {
          ASSIGN_OR_RETURN(const int64_t job,
                           CreateImportedJob(tx, run_id, device, measurements.size()));
          for (uint32_t i = 0; i < measurements.size(); ++i)
            RETURN_IF_ERROR(AddResult(tx, {job, i, std::nullopt, i, time, measurements[i]}));
        }
        return run_id;
      })
      .value();
}

Invocation QueryFarm::Reaching(std::vector<std::string> words) {
  return {
      std::move(words),
      {{"GPUFARM_DATA", scratch_.path()},
       {"GPUFARM_SERVER", reader_.server()},
       {"GPUFARM_TOKEN", reader_.token()},
       {"PATH", absl::StrCat(ProgramPath("gpufarm").parent_path().string(), ":", getenv("PATH"))},
       {"TZ", "UTC"},
       {"TERM", "xterm"},
       {"COLUMNS", std::nullopt},
       {"NO_COLOR", std::nullopt}},
      scratch_.path()};
}

Completed QueryFarm::Cli(std::vector<std::string> words) {
  words.insert(words.begin(), ProgramPath("gpufarm"));
  return RunProgram(Reaching(std::move(words)), absl::Minutes(5)).value();
}

}  // namespace gpufarm
