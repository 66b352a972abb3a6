// Bad input gets status 2 and anything else status 1. Neither leaves a file.

#include "CommandTest.h"

using namespace topk::test;
using testing::HasSubstr;

namespace {

class Errors : public CommandTest {
protected:
  void expectRefused(const std::string &arguments, const std::string &text) {
    expectFailure(2, "select " + arguments + " -o i.npy --values v.npy", text);
  }
};

TEST_F(Errors, HelpAndVersionAreNone) {
  EXPECT_THAT(succeed("--help").out, HasSubstr("explain"));
  EXPECT_THAT(succeed("select --help").out, HasSubstr("--lengths"));
  EXPECT_THAT(succeed("--version").out, testing::StartsWith("topk "));
}

TEST_F(Errors, Usage) {
  expectFailure(2, "", "Usage");
  expectFailure(2, "sort", "sort");
  expectRefused("scores.npy", "-k is required");
  expectRefused("-k 1", "FILE is required");
  expectRefused("scores.npy -k 1 --fast", "--fast");
  expectFailure(2, "explain --rows 1 -k 1", "--cols is required");
}

TEST_F(Errors, KIsAPositiveInteger) {
  for (std::string k : {"0", "-1", "1.5", "ten", "99999999999999999999"}) {
    expectRefused("scores.npy -k " + k, "-k must be a whole number from 1");
    expectFailure(2, "explain --rows 1 --cols 8 -k " + k, "-k must be");
  }
}

TEST_F(Errors, UnknownChoicesListTheKnownOnes) {
  expectRefused("scores.npy -k 1 --order best", "any|index|value");
  expectRefused("scores.npy -k 1 --ties first", "low|high");
  expectRefused("scores.npy -k 1 --nan last", "high|low");
  expectRefused("scores.npy -k 1 --device tpu",
                "auto|cuda|cuda:N|cpu|emulator");
  expectRefused("scores.npy -k 1 --device cpu --arch sm_90",
                "--arch names a GPU");
  expectRefused("scores.npy -k 1 --device cuda:x", "cuda:N");
  expectRefused("scores.npy -k 1 --arch sm_70", "sm_80|sm_86");
  expectRefused("scores.npy -k 1 --capacity -1", "--capacity");
}

TEST_F(Errors, UnreadableScores) {
  write("empty.npy", "");
  write("cut.npy", read("scores.npy").substr(0, 150));
  write("lying.npy", npy("<f4", "(1000000, 1000000)", "four"));
  expectRefused("absent.npy -k 1", "absent.npy: No such file");
  expectRefused(". -k 1", "directory");
  expectRefused("empty.npy -k 1", "empty.npy: the file is empty");
  expectRefused("cut.npy -k 1", "cut.npy: the file is truncated");
  expectRefused("lying.npy -k 1", "takes 4000000000000 bytes, but 4 follow");
}

TEST_F(Errors, BoundsMustBeOneIntegerForEachRow) {
  write("three.npy", npy("<i4", "(3,)", bytesOf<int32_t>({1, 2, 3})));
  expectRefused("scores.npy -k 1 --lengths three.npy",
                "--lengths three.npy: it must hold one integer for each of the "
                "2 rows, but holds 3");
  expectRefused("scores.npy -k 1 --starts scores.npy", "must hold integers");
}

TEST_F(Errors, UnwritableOutputs) {
  std::string select = "select scores.npy -k 1 ";
  expectFailure(2, select + "-o i.npy --values absent/v.npy", "no directory");
  expectFailure(2, select + "-o .", "not the name of a file");
  expectFailure(2, select + "-o a.npy --values ./a.npy", "the same file");
  expectFailure(2, select + "-o scores.npy", "would overwrite the input");
  expectRefused("scores.npy -k 10000000000000000", "the disk has");
}

TEST_F(Errors, AGpuThatWasAskedForIsNotReplaced) {
  expectFailure(1, "select scores.npy -k 1 --device cuda -o i.npy", "error");
}

TEST_F(Errors, AFailedWriteKeepsTheOldFiles) {
  write("i.npy", "old indices");
  // The limit is in blocks of 512 or 1024 bytes, and the indices take 80,000.
  expectFailure(1, "select scores.npy -k 10000 -o i.npy --values v.npy",
                "cannot write 'i.npy'", "ulimit -f 16;");
  EXPECT_EQ(read("i.npy"), "old indices");
}

TEST_F(Errors, AFullStandardOutput) {
  expectFailure(1, "select scores.npy -k 1 >/dev/full",
                "cannot write to standard output");
}

} // namespace
