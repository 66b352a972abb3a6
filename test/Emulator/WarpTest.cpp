// Shuffles, votes, matches and reductions.

#include "Harness.h"

using namespace topk;
using namespace topk::test;

/// Two warps, so that a result cannot come from the wrong one.
constexpr int kThreads = 64;

static Words runWarps(const std::string &body) {
  return run({.body = body, .threads = kThreads});
}

static Words shuffleThreadIds(const std::string &mode, int operand, int clamp) {
  return runWarps("%result = call i32 @llvm.nvvm.shfl.sync." + mode +
                  ".i32(i32 -1, i32 %tid, i32 " + std::to_string(operand) +
                  ", i32 " + std::to_string(clamp) + ")");
}

TEST(Warp, Shuffles) {
  EXPECT_EQ(shuffleThreadIds("idx", 37, 31),
            tabulate(kThreads, [](int t) { return t / 32 * 32 + 5; }));
  EXPECT_EQ(shuffleThreadIds("up", 3, 0),
            tabulate(kThreads, [](int t) { return t % 32 < 3 ? t : t - 3; }));
  EXPECT_EQ(shuffleThreadIds("down", 3, 31),
            tabulate(kThreads, [](int t) { return t % 32 > 28 ? t : t + 3; }));
  EXPECT_EQ(shuffleThreadIds("bfly", 17, 31),
            tabulate(kThreads, [](int t) { return t ^ 17; }));
}

TEST(Warp, ShufflesInSegmentsOfEight) {
  constexpr int kSegment = (32 - 8) << 8;
  EXPECT_EQ(shuffleThreadIds("idx", 10, kSegment | 31),
            tabulate(kThreads, [](int t) { return t / 8 * 8 + 2; }));
  EXPECT_EQ(shuffleThreadIds("up", 1, kSegment),
            tabulate(kThreads, [](int t) { return t % 8 == 0 ? t : t - 1; }));
  EXPECT_EQ(shuffleThreadIds("down", 1, kSegment | 31),
            tabulate(kThreads, [](int t) { return t % 8 == 7 ? t : t + 1; }));
  // A segment may read an earlier one, but not a later one.
  EXPECT_EQ(shuffleThreadIds("bfly", 8, kSegment | 31),
            tabulate(kThreads, [](int t) { return t & ~8; }));
}

TEST(Warp, ShufflesFloats) {
  EXPECT_EQ(runWarps(R"(
    %x = sitofp i32 %tid to float
    %y = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %x, i32 1, i32 31)
    %result = fptosi float %y to i32)"),
            tabulate(kThreads, [](int t) { return t ^ 1; }));
}

TEST(Warp, Votes) {
  auto vote = [](const std::string &kind, int below) {
    return runWarps("%p = icmp ult i32 %tid, " + std::to_string(below) +
                    "\n%vote = call i1 @llvm.nvvm.vote." + kind +
                    ".sync(i32 -1, i1 %p)\n%result = zext i1 %vote to i32");
  };
  Words firstWarp = tabulate(kThreads, [](int t) { return t < 32; });
  EXPECT_EQ(vote("any", 1), firstWarp);
  EXPECT_EQ(vote("all", 63), firstWarp);
  EXPECT_EQ(runWarps(R"(
    %p = icmp ult i32 %tid, 35
    %result = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %p))"),
            tabulate(kThreads, [](int t) { return t < 32 ? -1 : 7; }));
}

TEST(Warp, Matches) {
  Words quads = tabulate(kThreads, [](int t) { return 15U << (t & 28); });
  EXPECT_EQ(runWarps(R"(
    %key = lshr i32 %tid, 2
    %result = call i32 @llvm.nvvm.match.any.sync.i32(i32 -1, i32 %key))"),
            quads);
  EXPECT_EQ(runWarps(R"(
    %low = lshr i32 %tid, 2
    %wide = zext i32 %low to i64
    %key = shl i64 %wide, 40
    %result = call i32 @llvm.nvvm.match.any.sync.i64(i32 -1, i64 %key))"),
            quads);
}

TEST(Warp, Reduces) {
  // The first warp holds -5 to 26, and the second 27 to 58.
  struct Case {
    std::string operation;
    int32_t first, second;
  };
  for (const Case &c : {Case{"add", 336, 1360},
                        {"min", -5, 27},
                        {"max", 26, 58},
                        {"umin", 0, 27},
                        {"umax", -1, 58},
                        {"and", 0, 0},
                        {"or", -1, 63},
                        {"xor", -32, 32}})
    EXPECT_EQ(
        runWarps("%x = sub i32 %tid, 5\n"
                 "%result = call i32 @llvm.nvvm.redux.sync." +
                 c.operation + "(i32 %x, i32 -1)"),
        tabulate(kThreads, [&](int t) { return t < 32 ? c.first : c.second; }))
        << c.operation;
}

TEST(Warp, DisjointMasksAreIndependent) {
  EXPECT_EQ(runWarps(R"(
    %low = icmp ult i32 %lane, 16
    %mask = select i1 %low, i32 65535, i32 -65536
    %result = call i32 @llvm.nvvm.redux.sync.and(i32 %tid, i32 %mask))"),
            tabulate(kThreads, [](int t) { return t & ~15; }));
}

static const std::string kBallot =
    "call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 true)";

TEST(Warp, ReportsALaneThatHasExited) {
  expectReport({.body = when("%first", "ret void\ndead:") + atLine(7, kBallot)},
               {"test.cpp:7", "not all threads reach this warp operation",
                "block 0, thread 0 has exited"});
}

TEST(Warp, ReportsLanesAtDifferentInstructions) {
  expectReport({.body = when("%first", atLine(7, kBallot) + "ret void\ndead:") +
                        atLine(9, kBallot)},
               {"not all threads reach this warp operation",
                "thread 0 at test.cpp:7", "thread 1 at test.cpp:9"});
}

TEST(Warp, ReportsMasksThatDisagree) {
  expectReport({.body = R"(
    %mask = select i1 %first, i32 3, i32 -1
    call void @llvm.nvvm.bar.warp.sync(i32 %mask))"},
               {"deadlock", "mask 0x00000003", "mask 0xffffffff"});
}

TEST(Warp, ReportsAMaskWithoutTheCaller) {
  expectReport({.body = "call void @llvm.nvvm.bar.warp.sync(i32 -2) ; line 3"},
               {"thread 0 at test.cpp:3", "leaves out the thread's own lane"});
}
