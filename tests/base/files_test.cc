#include "base/files.h"

#include <fcntl.h>

#include "tests/support/matchers.h"
#include "tests/support/paths.h"

namespace gpufarm {
namespace {

TEST(Files, WriteReplacesAndLeavesNothingElse) {
  const Scratch scratch;
  const fs::path file = scratch.Write("data", "old");
  ASSERT_OK(WriteFile(file, std::string("a\0b", 3), fs::perms{0600}));
  EXPECT_EQ(ReadFile(file).value(), std::string("a\0b", 3));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms{0600});
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
}

TEST(Files, WriteAddsToAStreamThatTheShellHasSentToAFile) {
  const Scratch scratch;
  const fs::path file = scratch.Write("out", "first ");
  const Descriptor stream(open(file.c_str(), O_WRONLY | O_APPEND));
  ASSERT_OK(WriteFile(absl::StrCat("/dev/fd/", stream.get()), "second"));
  EXPECT_EQ(ReadFile(file).value(), "first second");
}

TEST(Files, ReadNamesThePathAndTheCause) {
  const Scratch scratch;
  EXPECT_THAT(ReadFile(scratch.path() / "absent"),
              FailsWith(absl::StatusCode::kNotFound, "absent: No such file"));
  EXPECT_THAT(ReadFile(scratch.path()), IsBadInput("Is a directory"));
  EXPECT_THAT(ReadFile(scratch.Write("big", "12345"), 4), IsBadInput("limit of 4 bytes"));
  EXPECT_THAT(ReadFile("/dev/zero", 100), IsBadInput("limit of 100 bytes"));
}

TEST(Files, ALockHasOneHolderAtATime) {
  const Scratch scratch;
  {
    ASSERT_OK_AND_ASSIGN(const Descriptor held, LockFile(scratch.path() / "lock"));
    EXPECT_THAT(LockFile(scratch.path() / "lock"),
                FailsWith(absl::StatusCode::kAlreadyExists, "another process"));
  }
  EXPECT_OK(LockFile(scratch.path() / "lock"));
}

}  // namespace
}  // namespace gpufarm
