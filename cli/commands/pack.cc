
#include "base/app/digest.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/suite_argument.h"
#include "kernels/bundle.h"
#include "proto/suite.pb.h"

namespace gpufarm {
namespace {

struct PackFlags {
  std::string suite;
  std::string output;
  bool json = false;
};

absl::Status RunPack(const PackFlags& flags) {
  ASSIGN_OR_RETURN(const v1::Bundle bundle, LoadSuiteAndWarn(flags.suite));
  const std::string bytes = EncodeBundle(bundle);
  const std::string file =
      flags.output.empty() ? fs::path(bundle.name() + ".bundle").filename().string() : flags.output;
  RETURN_IF_ERROR(WriteFile(file, bytes));

  v1::BundleSummary summary = SummarizeBundle(bundle);
  summary.set_file(ValidUtf8(file));
  summary.set_hash(Sha256(bytes));
  return PrintAnswer(flags.json, summary,
                     absl::StrCat(file, ": ", Plural(summary.cases(), "case"), ", ",
                                  FormatBytes(static_cast<double>(bytes.size())), ", sha256 ",
                                  summary.hash(), "\n"));
}

void DefinePack(Command& command) {
  PackFlags& flags = command.Runs(RunPack);
  AddSuiteArgument(command, flags.suite);
  command.Option("-o,--output", flags.output, "The bundle to write; by default NAME.bundle")
      .Shown("FILE");
  AddJsonFlag(command, flags.json);
  command.Examples(
      {"gpufarm pack suite.toml -o nightly.bundle", "gpufarm run nightly.bundle --wait"});
}

const RegisterCommand kPack({"pack", kOfflineCommands,
                             "Check a suite and pack it into one file that needs no clang",
                             DefinePack});

}  // namespace
}  // namespace gpufarm
