#include "base/app/command_line.h"

#include "base/app/address.h"
#include "base/app/labels.h"
#include "base/app/log.h"
#include "base/null_terminated.h"
#include "tests/support/matchers.h"
#include "tests/support/paths.h"

namespace gpufarm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

struct SampleFlags {
  std::vector<std::string> words;
  std::vector<std::string> names;
  std::string folder;
  std::string config;
  std::string failure;
  int count = 0;
  double seconds = 0;
  SampleFlags* seen = nullptr;
};

absl::Status RunSample(const SampleFlags& flags) {
  *flags.seen = flags;
  return flags.failure.empty() ? absl::OkStatus() : BadInput(flags.failure);
}

class CommandLine : public testing::Test {
 protected:
  // Returns what it printed on standard error.
  std::string Call(std::vector<std::string> words) {
    words.insert(words.begin(), {"tool", "sample"});
    const auto define = [this](Command& root) {
      Command command = root.Subcommand("sample", "");
      SampleFlags& flags = command.Runs(RunSample);
      flags.seen = &seen_;
      command.Option("words", flags.words, "");
      command.Option("--name", flags.names, "").CommaSeparated();
      command.Option("--data", flags.folder, "").Shown("FOLDER");
      command.Option("--fail", flags.failure, "");
      command.Option("--count", flags.count, "").Between(1, 5000);
      command.Option("--seconds", flags.seconds, "").Between(0, 60);
      command.ConfigOption(flags.config);
    };
    testing::internal::CaptureStderr();
    const int status = RunCommandLine("tool", "", define, static_cast<int>(words.size()),
                                      NullTerminated(words).data());
    std::string errors = testing::internal::GetCapturedStderr();
    EXPECT_EQ(status, errors.empty() ? 0 : 2) << errors;
    return errors;
  }

  std::string CallWithFile(const std::string& text) {
    return Call({"--config", scratch_.Write("tool.toml", text)});
  }

  Scratch scratch_;
  SampleFlags seen_;
};

TEST_F(CommandLine, PassesWordsOnAsTheyAre) {
  EXPECT_EQ(Call({"--data", "[x]", "--", "[1,2]", "[]", "", "[ -e a ]", "-x"}), "");
  EXPECT_THAT(seen_.words, ElementsAre("[1,2]", "[]", "", "[ -e a ]", "-x"));
  EXPECT_EQ(seen_.folder, "[x]");
}

TEST_F(CommandLine, ReadsNumbersAndListsAsPeopleWriteThem) {
  EXPECT_EQ(Call({"--count", "010", "--seconds", "1e1", "--name", "a, b"}), "");
  EXPECT_EQ(seen_.count, 10);
  EXPECT_EQ(seen_.seconds, 10);
  EXPECT_THAT(seen_.names, ElementsAre("a", "b"));
  EXPECT_EQ(Call({"--count", "0x10"}), "");
  EXPECT_EQ(seen_.count, 16);
}

TEST_F(CommandLine, NamesTheFlagAndWhatIsWrongWithItsValue) {
  EXPECT_THAT(Call({"--data", "", "--", "true"}), HasSubstr("names no folder"));
  EXPECT_THAT(Call({"--count", "4G"}), HasSubstr("--count: '4G' is not a whole number"));
  EXPECT_THAT(Call({"--count", "0"}), HasSubstr("--count: 0 is not in the range 1 to 5,000"));
  EXPECT_THAT(Call({"--seconds", "nan"}), HasSubstr("--seconds: 'nan' is not a number"));
  EXPECT_THAT(Call({"--data", ""}), HasSubstr("--data: it names no folder"));
}

TEST_F(CommandLine, TakesAFileAsItWasSaved) {
  EXPECT_EQ(CallWithFile("\xEF\xBB\xBF# A\r\nCount = 0x10\r\nseconds = 2.5\r\nname = ['a']"), "");
  EXPECT_EQ(seen_.count, 16);
  EXPECT_EQ(seen_.seconds, 2.5);
  EXPECT_THAT(seen_.names, ElementsAre("a"));
}

TEST_F(CommandLine, NamesTheLineOfAMistakeInAFile) {
  EXPECT_THAT(CallWithFile("\ndata = ''"), HasSubstr("tool.toml:2: --data: it names no folder"));
  EXPECT_THAT(CallWithFile("data = '~/x'"), HasSubstr("tool.toml:1: only a shell expands"));
  EXPECT_THAT(CallWithFile("seconds = nan"), HasSubstr("tool.toml:1: --seconds: 'nan' is not"));
  EXPECT_THAT(CallWithFile("[tool]\ncount = 1"), HasSubstr("no sections"));
}

TEST_F(CommandLine, RefusesAKeyTooDeepToParse) {
  std::string key;
  for (int i = 0; i < 100'000; ++i) key += "a.";
  EXPECT_THAT(CallWithFile(key + "a = 1"), HasSubstr("tool.toml has more dots"));
}

TEST_F(CommandLine, KeepsTheLinesOfAnErrorButNoOtherControl) {
  EXPECT_EQ(Call({"--fail", "a\x1b[2J\nb"}), "tool: a [2J\nb\n");
}

TEST(Labels, HaveNoSpaceAroundTheirSides) {
  EXPECT_THAT(ParseLabels({"rack = 2", "room=b 1"}).value(),
              ElementsAre(Pair("rack", "2"), Pair("room", "b 1")));
  EXPECT_THAT(ParseLabels({" =2"}), IsBadInput("KEY=VALUE"));
}

TEST(Addresses, HaveNoSpace) {
  for (const char* text : {"farm: 7465", "farm :7465", "farm:7465\r"})
    EXPECT_THAT(ParseAddress(text), IsBadInput("HOST:PORT")) << text;
}

TEST(Log, AMessageIsOneLine) {
  testing::internal::CaptureStderr();
  LogError("a\nb\x1b[2J");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::EndsWith(" a b [2J\n"));
}

}  // namespace
}  // namespace gpufarm
