#include "agent/programs/measure_programs.h"

#include "agent/common/results.h"
#include "agent/programs/program_measurement.h"
#include "agent/programs/program_results.h"
#include "base/status.h"
#include "proto/artifacts.h"
#include "proto/json.h"

namespace gpufarm {
namespace {

// Empty if the GPU can run it.
std::string WhyProgramCannotRun(const Gpu& gpu, const v1::ProgramCommand& command) {
  if (!gpu.confinement.policy().allow_commands) {
    return "this agent refuses commands: its operator can allow them with --allow-commands";
  }
  if (command.api() == v1::ProgramCommand::cuda && gpu.device().api() != v1::Device::cuda) {
    return "the program needs CUDA, and this is an OpenCL device";
  }
  return "";
}

// Keeps the last build, for the cases after it that need the same.
class ProgramBuilder {
 public:
  ProgramBuilder(const Gpu& gpu, const v1::Bundle& bundle, const StopFlag& stop)
      : gpu_(gpu), bundle_(bundle), stop_(stop) {}

  absl::Status Prepare(const v1::ProgramCommand& command) {
    v1::ProgramCommand inputs;
    *inputs.mutable_build() = command.build();
    *inputs.mutable_environment() = command.environment();
    inputs.set_build_timeout_seconds(command.build_timeout_seconds());
    if (command.has_folder()) inputs.set_folder(command.folder());
    // Without a build nothing is worth keeping, so each case starts afresh.
    if (!command.build().empty() && SerializeStably(inputs) == inputs_) return absl::OkStatus();
    inputs_ = SerializeStably(inputs);
    workspace_.reset();
    ASSIGN_OR_RETURN(Workspace made, Workspace::Make(gpu_, bundle_, command, stop_));
    workspace_.emplace(std::move(made));
    built_ = {};
    if (command.build().empty()) return absl::OkStatus();
    const Invocation build{{command.build().begin(), command.build().end()}};
    ASSIGN_OR_RETURN(built_, workspace_->Run(build, command, command.build_timeout_seconds()));
    return absl::OkStatus();
  }

  const Workspace& workspace() const { return *workspace_; }
  const CommandEnd& built() const { return built_; }

 private:
  const Gpu& gpu_;
  const v1::Bundle& bundle_;
  const StopFlag& stop_;
  std::string inputs_;
  std::optional<Workspace> workspace_;
  CommandEnd built_;
};

}  // namespace

absl::Status MeasurePrograms(const Gpu& gpu, const v1::Bundle& bundle,
                             const std::vector<uint32_t>& cases, const v1::MeasureOptions& options,
                             const StopFlag& stop, const CaseSink& sink) {
  v1::MeasureOptions wanted = options;
  wanted.mutable_counters()->MergeFrom(bundle.counters());
  ProgramBuilder builder(gpu, bundle, stop);
  for (const uint32_t index : cases) {
    const v1::CaseSpec& spec = bundle.cases(index);
    v1::Measurement whole;
    LabelResult(gpu.device(), spec, options.has_cache() ? options.cache() : spec.cache(), whole);
    whole.set_error(WhyProgramCannotRun(gpu, spec.command()));
    if (!whole.error().empty()) {
      whole.set_outcome(v1::Measurement::unsupported);
      RETURN_IF_ERROR(sink(index, std::move(whole)));
      continue;
    }
    RETURN_IF_ERROR(builder.Prepare(spec.command()));
    std::string log = builder.built().output;
    if (builder.built().ok()) {
      ASSIGN_OR_RETURN(const std::string output,
                       MeasureProgram(gpu, builder.workspace(), spec, wanted, whole));
      absl::StrAppend(&log, log.empty() ? "" : "\n[the build has ended]\n", output);
    } else {
      SetFailure("the build", builder.built(), spec.command().build_timeout_seconds(), whole);
      whole.set_outcome(v1::Measurement::compile_error);
    }
    AddArtifact(whole, kLogArtifact, std::move(log));
    RETURN_IF_ERROR(sink(index, std::move(whole)));
  }
  return absl::OkStatus();
}

}  // namespace gpufarm
