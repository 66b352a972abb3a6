// Cooperative launches, whose blocks synchronise through global memory.

#include "Harness.h"

using namespace topk;
using namespace topk::test;
using testing::HasSubstr;

namespace {

/// A barrier of the whole grid, as the compiler builds one. The tests take its
/// parts away.
struct GridBarrier {
  std::string before = kBlockBarrier;
  std::string fence = kReleaseFence;
  std::string scope = R"(syncscope("device"))";
  std::string order = "acquire";
  std::string after = kBlockBarrier;
  std::string word = "%driver";

  std::string code() const {
    static int barriers = 0;
    std::string old = "%old" + std::to_string(++barriers);
    return before +
           when("%first", fence + old + " = atomicrmw add ptr addrspace(1) " +
                              word + ", i32 %amount " + scope + " monotonic\n" +
                              spinUntilFlipped(word, old, order)) +
           after;
  }
};

} // namespace

/// `%mine` is the thread's word of the output, and `%theirs` that of a thread
/// in another warp of the next block.
static const std::string kPrologue = R"(
  %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %high = call i32 @llvm.nvvm.read.ptx.sreg.envreg1()
  %low = call i32 @llvm.nvvm.read.ptx.sreg.envreg2()
  %half = insertelement <2 x i32> poison, i32 %low, i32 0
  %halves = insertelement <2 x i32> %half, i32 %high, i32 1
  %address = bitcast <2 x i32> %halves to i64
  %memory = inttoptr i64 %address to ptr addrspace(1)
  %driver = getelementptr i32, ptr addrspace(1) %memory, i32 1
  %master = icmp eq i32 %block, 0
  %rest = sub i32 -2147483647, %blocks
  %amount = select i1 %master, i32 %rest, i32 1

  %all = mul i32 %blocks, %.size
  %ahead = add i32 %id, 97
  %other = urem i32 %ahead, %all
  %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %theirs = getelementptr i32, ptr addrspace(1) %out, i32 %other
)";
static const std::string kWriteMine =
    "store i32 %id, ptr addrspace(1) %mine ; line 1\n";
static const std::string kReadOtherBlock =
    "%result = load i32, ptr addrspace(1) %theirs ; line 2\n";

static TestKernel gridOf(int blocks, const std::string &body, int rows = 1) {
  return {.body = kPrologue + body,
          .threads = 64,
          .clusterSize = blocks,
          .rows = rows,
          .grid = true};
}

/// Each thread passes its number to another. The harness writes the results
/// over those numbers, which takes the second barrier.
static std::string exchange(const GridBarrier &first = {},
                            const GridBarrier &second = {}) {
  return kWriteMine + first.code() + kReadOtherBlock + second.code();
}

TEST(Grid, ExchangesValuesBetweenBlocksAndRows) {
  for (auto [blocks, rows] : {std::pair(2, 1), {3, 4}, {132, 1}}) {
    int all = 64 * blocks * rows;
    EXPECT_EQ(run(gridOf(blocks, exchange(), rows)),
              tabulate(all, [&](int id) { return (id + 97) % all; }));
  }
}

TEST(Grid, ABlockOfOneWarpNeedsOnlyTheWarpsBarrier) {
  GridBarrier barrier = {.before = kWarpBarrier, .after = kWarpBarrier};
  TestKernel kernel = gridOf(40, exchange(barrier, barrier));
  kernel.threads = 32;
  EXPECT_EQ(run(kernel),
            tabulate(1280, [](int id) { return (id + 97) % 1280; }));
}

TEST(Grid, ABarrierNeedsEachOfItsParts) {
  for (const GridBarrier &broken : {GridBarrier{.before = ""},
                                    {.before = kWarpBarrier},
                                    {.fence = ""},
                                    {.scope = R"(syncscope("block"))"},
                                    {.order = "monotonic"},
                                    {.after = ""},
                                    {.after = kWarpBarrier}}) {
    SCOPED_TRACE(broken.code());
    expectReport(gridOf(3, exchange(broken)),
                 {"race", "test.cpp:1", "test.cpp:2"});
    expectReport(gridOf(3, exchange({}, broken)), {"race", "test.cpp:2"});
  }
}

TEST(Grid, ASlowBlockAcquiresNothingFromTheNextBarrier) {
  // The last block to arrive can write, and arrive again, while the other is
  // still in its spin.
  std::string word = "%far = getelementptr i32, ptr addrspace(1) %out, i32 5\n"
                     "%writes = icmp eq i32 %id, 0\n"
                     "%reads = icmp eq i32 %id, 64\n";
  GridBarrier bare = {.before = "", .after = ""};
  expectReport(
      gridOf(2, word + bare.code() +
                    when("%writes",
                         "store i32 1, ptr addrspace(1) %far ; line 1") +
                    when("%reads", "load i32, ptr addrspace(1) %far ; line 2") +
                    bare.code()),
      {"race", "test.cpp:1", "test.cpp:2"});
}

TEST(Grid, RowsRaceWithEachOther) {
  expectReport(
      gridOf(2,
             "%head = icmp eq i32 %id, 0\n%tail = icmp eq i32 %id, 128\n"
             "%either = or i1 %head, %tail" +
                 when("%either", "store i32 1, ptr addrspace(1) %out"),
             /*rows=*/2),
      {"race", "block 0, thread 0", "block 2, thread 0"});
}

TEST(Grid, ReportsAnEndlessSpin) {
  TestKernel kernel = gridOf(3, when("%master", GridBarrier().code()));
  expectReport(kernel,
               {"block 0, thread 0 at test.cpp:9", "deadlock: it spins"});
  EXPECT_THAT(errorOf([&] { runOn(*createDevice(false), kernel); }),
              HasSubstr("deadlock: it spins"));
}

TEST(Grid, BlamesAStuckBlockBeforeThoseThatWaitForIt) {
  expectReport(gridOf(3, "%leaves = icmp eq i32 %id, 70" +
                             when("%leaves", "ret void\ndead:") +
                             GridBarrier().code()),
               {"not all threads reach this block barrier",
                "block 1, thread 6 has exited"});
}

TEST(Grid, ALoopThatGivesUpIsNoDeadlock) {
  EXPECT_EQ(run(gridOf(2, R"(
    br label %start
  start:
    br label %loop
  loop:
    %i = phi i32 [0, %start], [%result, %loop]
    load atomic i32, ptr addrspace(1) %driver acquire, align 4
    %result = add i32 %i, 1
    %more = icmp ult i32 %result, 20
    br i1 %more, label %loop, label %done
  done:)")),
            Words(128, 20));
}

static const std::string kArriveOnly =
    when("%first", "atomicrmw add ptr addrspace(1) %driver, i32 %amount "
                   "monotonic ; line 3");

TEST(Grid, AllBlocksOrNoneArriveAtTheDriversBarrier) {
  EXPECT_EQ(run(gridOf(3, kArriveOnly)), Words(192, -1));
  expectReport(gridOf(3, when("%master", kArriveOnly)),
               {"not all blocks reach the driver's barrier"});
}

TEST(Grid, OnlyACooperativeLaunchHasTheDriversBarrier) {
  expectReport(gridOf(1, kArriveOnly, /*rows=*/3),
               {"test.cpp:3", "out of bounds", "address 0x4"});
  expectReport(gridOf(2, "load i32, ptr addrspace(1) %memory"),
               {"out of bounds"});
}

TEST(Grid, TakesAsManyBlocksAsThereIsRoomFor) {
  auto countBlocks = [](int wanted, int rows, int threads) {
    TestKernel kernel = gridOf(wanted, "%result = add i32 %blocks, 0", rows);
    kernel.threads = threads;
    return runOn(*createDevice(), kernel)[0];
  };
  EXPECT_EQ(countBlocks(256, 1, 32), 132);
  EXPECT_EQ(countBlocks(256, 5, 32), 130);
  EXPECT_EQ(countBlocks(20, 1, 1024), 16);
  EXPECT_EQ(countBlocks(2, 133, 32), 133);
  EXPECT_THAT(errorOf([&] { countBlocks(257, 1, 32); }),
              HasSubstr("from 1 to 256"));
}

TEST(Grid, HasNoClusters) {
  EXPECT_EQ(run(gridOf(3, "%result = add i32 %rank, 0")), Words(192, 0));
  expectReport(gridOf(2, kClusterBarrier), {"no cluster barrier"});
  expectReport(gridOf(2, mapToBlock("%far", "%slot", "1") +
                             "store i32 0, ptr addrspace(7) %far"),
               {"out of bounds", "the cluster has 1 blocks"});
}

TEST(Grid, RefusesWhatItDoesNotModel) {
  for (auto [body, reason] :
       {std::pair(R"(fence syncscope("block") release)", "a fence"),
        {"fence acquire", "a fence"},
        {R"(load atomic i32, ptr addrspace(1) %out syncscope("block") acquire,
            align 4)",
         "an atomic load"},
        {"load atomic i32, ptr addrspace(3) %slot acquire, align 4",
         "an atomic load"},
        {"store atomic i32 0, ptr addrspace(1) %out release, align 4",
         "an atomic store"}})
    EXPECT_THAT(
        errorOf([&] { createDevice()->load(gridOf(2, body).binary()); }),
        HasSubstr(reason));
}

/// Runs the kernel on an output that is a workspace, and was all zeros.
static Words runOnScratch(const TestKernel &kernel, bool check = true) {
  Words input, output(kernel.gridThreads());
  MatrixArgument scratch = rowOf(output, true);
  scratch.scratch = true;
  launch(*createDevice(check), kernel, {rowOf(input, false), scratch});
  return output;
}

TEST(Workspace, StartsAsJunk) {
  EXPECT_EQ(runOnScratch({}, /*check=*/false), Words(32, 0x7B7B7B7B));
}

TEST(Workspace, HoldsOnlyWhatTheLaunchWrote) {
  EXPECT_EQ(runOnScratch(gridOf(2, exchange())),
            tabulate(128, [](int id) { return (id + 97) % 128; }));
  for (const char *access :
       {"load i32, ptr addrspace(1) %mine",
        "load atomic i32, ptr addrspace(1) %mine acquire, align 4",
        "atomicrmw add ptr addrspace(1) %mine, i32 1 monotonic"})
    for (int blocks : {1, 2})
      EXPECT_THAT(errorOf([&] { runOnScratch(gridOf(blocks, access)); }),
                  HasSubstr("uninitialised"));
}

TEST(Workspace, ABarriersWordIsClearedBeforeOthersUseIt) {
  std::string clear =
      "%head = icmp eq i32 %id, 0" +
      when("%head", "store i32 0, ptr addrspace(1) %out ; line 1");
  std::string use = GridBarrier{.word = "%out"}.code();
  EXPECT_EQ(runOnScratch(gridOf(3, clear + GridBarrier().code() + use))[0],
            INT32_MIN);
  EXPECT_THAT(errorOf([&] {
                runOnScratch(
                    gridOf(3, clear + GridBarrier{.fence = ""}.code() + use));
              }),
              testing::ContainsRegex("race: .* write by block 0, thread 0"));
}
