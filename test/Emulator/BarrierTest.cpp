// The block's barrier.

#include "Harness.h"

using namespace topk;
using namespace topk::test;

TEST(Barrier, PassesValuesBetweenWarps) {
  EXPECT_EQ(run({.body = "store i32 %id, ptr addrspace(3) %slot\n" +
                         kBlockBarrier + R"(
    %mirror = xor i32 %tid, 1023
    %p = getelementptr i32, ptr addrspace(3) %array, i32 %mirror
    %result = load i32, ptr addrspace(3) %p)",
                 .threads = 1024,
                 .rows = 2}),
            tabulate(2048, [](int id) { return id ^ 1023; }));
}

TEST(Barrier, CountsPredicatesAfreshEachTime) {
  EXPECT_EQ(run({.body = R"(
    %p = icmp ult i32 %tid, 70
    %a = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 %p)
    %b = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 %first)
    %result = sub i32 %a, %b)",
                 .threads = 96}),
            Words(96, 69));
}

TEST(Barrier, CombinesPredicates) {
  auto combine = [](const std::string &operation, int below) {
    return run({.body = "%p = icmp ult i32 %id, " + std::to_string(below) +
                        "\n%r = call i1 @llvm.nvvm.barrier.cta.red." +
                        operation +
                        ".aligned.all(i32 0, i1 %p)\n"
                        "%result = zext i1 %r to i32",
                .threads = 64,
                .rows = 2});
  };
  Words firstBlock = tabulate(128, [](int id) { return id < 64; });
  EXPECT_EQ(combine("or", 1), firstBlock);
  EXPECT_EQ(combine("and", 127), firstBlock);
}

static const std::string kLow = "%low = icmp ult i32 %tid, 32\n";

TEST(Barrier, ReportsAWarpThatSkipsIt) {
  expectReport(
      {.body = kLow + when("%low", atLine(4, kBlockBarrier)), .threads = 64},
      {"test.cpp:4", "not all threads reach this block barrier",
       "thread 32 has exited"});
}

TEST(Barrier, ReportsWarpsAtDifferentBarriers) {
  expectReport(
      {.body = kLow +
               when("%low", atLine(4, kBlockBarrier) + "ret void\ndead:") +
               atLine(6, kBlockBarrier),
       .threads = 64},
      {"not all threads reach this block barrier", "test.cpp:4", "test.cpp:6"});
}

TEST(Barrier, ReportsADeadlockEvenWithoutChecks) {
  TestKernel kernel = {.body = when("%first", atLine(4, kWarpBarrier)) +
                               atLine(6, kBlockBarrier)};
  expectReport(kernel, {"deadlock", "thread 0 at test.cpp:4",
                        "test.cpp:6 waits in a block barrier"});
  EXPECT_THAT(errorOf([&] { runOn(*createDevice(false), kernel); }),
              testing::HasSubstr("deadlock"));
}
