// "-" and pipes in place of files.

#include "CommandTest.h"

using namespace topk::test;
using testing::HasSubstr;

namespace {

class Streams : public CommandTest {
protected:
  const std::string indices =
      npy("<i4", "(2, 2)", bytesOf<int32_t>({1, 3, 1, 5}));
};

TEST_F(Streams, ScoresComeFromAPipeOrARedirection) {
  write("x.npz", zip({{"x.npy", read("scores.npy"), kDeflate}}));
  EXPECT_EQ(topk("select - -k 2 -o -", "cat x.npz |").out, indices);
  EXPECT_EQ(succeed("select - -k 2 -o - <scores.npy").out, indices);
  EXPECT_THAT(listing(), testing::ElementsAre("scores.npy", "x.npz"));
}

TEST_F(Streams, BoundsComeFromStandardInput) {
  write("b.npy", npy("|u1", "(2,)", "\x04\x01"));
  EXPECT_EQ(succeed("select scores.npy -k 1 --starts - -o - <b.npy").out,
            npy("<i4", "(2, 1)", bytesOf<int32_t>({5, 1})));
  EXPECT_EQ(succeed("select scores.npy -k 1 --lengths - -o - <b.npy").out,
            npy("<i4", "(2, 1)", bytesOf<int32_t>({1, 0})));
}

TEST_F(Streams, AFileNamedDashIsReachedByItsPath) {
  succeed("select scores.npy -k 2 -o ./-");
  EXPECT_EQ(read("-"), indices);
}

TEST_F(Streams, NothingElseIsPrintedIntoAnOutput) {
  for (std::string output : {"-", "/dev/stdout", "/dev/stdout | cat"}) {
    Outcome outcome =
        succeed("select scores.npy -k 2 --trace --check -o " + output);
    EXPECT_EQ(outcome.out, indices);
    EXPECT_THAT(outcome.err, HasSubstr("overflows"));
    EXPECT_EQ(
        succeed("select scores.npy -k 1 --smallest --values " + output).out,
        npy("<f4", "(2, 1)", bytesOf<float>({1, -2})));
  }
}

TEST_F(Streams, OneStreamHasOneUse) {
  std::string select = "select - -k 1 ";
  for (const char *flag : {"--starts -", "--lengths /dev/stdin"})
    expectFailure(2, select + flag, "read only once", "cat scores.npy |");
  expectFailure(2, select + "--lengths - <scores.npy", "read only once");
  for (const char *values : {"-", "/dev/stdout"})
    expectFailure(2, select + "<scores.npy -o - --values " + values,
                  "the same file");
  succeed(select + "<scores.npy -o /dev/null --values /dev/null");
}

TEST_F(Streams, AnInputIsNotOverwritten) {
  std::string scores = read("scores.npy");
  for (const char *files :
       {"- -o scores.npy <scores.npy", "scores.npy -o - >>scores.npy"})
    expectFailure(2, std::string("select -k 1 ") + files,
                  "would overwrite the input");
  EXPECT_EQ(read("scores.npy"), scores);
}

TEST_F(Streams, BadStreamsAreNamed) {
  expectFailure(2, "select - -k 1", "standard input: the file is empty",
                "true |");
  expectFailure(2, "select - -k 1", "it is text", "yes |");
  expectFailure(2, "select - -k 1 </dev/zero",
                "neither a regular file nor a pipe");
  expectFailure(1, "select scores.npy -k 1 -o - >/dev/full",
                "cannot write standard output");
}

TEST_F(Streams, NamedPipesAreWrittenOneAfterTheOther) {
  Outcome outcome = topk(
      "select scores.npy -k 2 -o a.fifo --values b.csv; wait",
      "mkfifo a.fifo b.csv c.npz; timeout 60 cat a.fifo b.csv & timeout 60");
  EXPECT_EQ(outcome.out, indices + "9,9\nnan,8\n");
  succeed("select scores.npy -k 2 -o file.npz");
  EXPECT_EQ(topk("select scores.npy -k 2 -o c.npz; wait",
                 "timeout 60 cat c.npz & timeout 60")
                .out,
            read("file.npz"));
  expectFailure(2, "select a.fifo -k 2 --lengths a.fifo", "read only once",
                "timeout 60");
}

TEST_F(Streams, ProgramsAndBundles) {
  std::string program = "'" TOPK_TEST_INPUTS "/list_high.mlir'";
  std::string shape = " --rows 1 --cols 100 -k 8 --arch sm_80 ";
  EXPECT_THAT(succeed("explain -" + shape + "<" + program).out,
              HasSubstr("list_high"));
  succeed("compile " + program + shape + "-o file.bundle");
  EXPECT_TRUE(topk("compile -" + shape + "-o -", "cat " + program + " |").out ==
              read("file.bundle"));
  expectFailure(2, "explain -" + shape + "<scores.npy", "standard input: ");
}

} // namespace
