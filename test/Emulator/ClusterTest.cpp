// The cluster's barrier, and the shared memory of other blocks.

#include "Harness.h"

using namespace topk;
using namespace topk::test;

/// `%theirs` is the thread's slot in the other block of a pair.
static const std::string kPair =
    "%other = xor i32 %rank, 1" + mapToBlock("%theirs", "%slot", "%other");
static const std::string kWriteOwnBlock =
    "store i32 %id, ptr addrspace(3) %slot ; line 1\n";
static const std::string kReadTheirs =
    "%result = load i32, ptr addrspace(7) %theirs ; line 2\n";

static TestKernel pair(const std::string &body) {
  return {.body = kPair + body, .clusterSize = 2};
}

static Words swapped() {
  return tabulate(64, [](int id) { return id ^ 32; });
}

TEST(Cluster, ReadsSpecialRegisters) {
  auto read = [](const std::string &name) {
    return run(
        {.body = "%result = call i32 @llvm.nvvm.read.ptx.sreg." + name + "()",
         .threads = 64,
         .clusterSize = 3,
         .rows = 2});
  };
  EXPECT_EQ(read("tid.x"), tabulate(384, [](int id) { return id % 64; }));
  EXPECT_EQ(read("laneid"), tabulate(384, [](int id) { return id % 32; }));
  EXPECT_EQ(read("ctaid.x"), tabulate(384, [](int id) { return id / 64; }));
  EXPECT_EQ(read("clusterid.x"),
            tabulate(384, [](int id) { return id / 192; }));
  EXPECT_EQ(read("cluster.ctarank"),
            tabulate(384, [](int id) { return id / 64 % 3; }));
  EXPECT_EQ(read("ntid.x"), Words(384, 64));
  EXPECT_EQ(read("nctaid.x"), Words(384, 6));
  EXPECT_EQ(read("cluster.nctarank"), Words(384, 3));
}

TEST(Cluster, ExchangesValuesWithEachFormOfBarrier) {
  for (std::string form : {"()\n", ".aligned()\n"}) {
    std::string prefix = "call void @llvm.nvvm.barrier.cluster.";
    std::string wait = prefix + "wait" + form;
    EXPECT_EQ(run(pair(kWriteOwnBlock + prefix + "arrive" + form + wait +
                       kReadTheirs + prefix + "arrive.relaxed" + form + wait)),
              swapped());
  }
}

TEST(Cluster, CountsInTheLargestCluster) {
  TestKernel kernel = {
      .body = mapToBlock("%counter", "%array", "0") +
              "store i32 0, ptr addrspace(3) %slot\n" + kClusterBarrier +
              "atomicrmw add ptr addrspace(7) %counter, i32 1 monotonic\n" +
              kClusterBarrier +
              "%result = load i32, ptr addrspace(7) %counter\n" +
              kClusterBarrier,
      .threads = 1024,
      .clusterSize = 16};
  EXPECT_EQ(run(kernel), Words(16384, 16384));
}

TEST(Cluster, ABlockMayLeaveAfterItsArrival) {
  EXPECT_EQ(
      run(pair(kRelaxedArrive + kWait + "%follower = xor i1 %leader, true" +
               when("%follower", "store i32 %id, ptr addrspace(7) %theirs\n" +
                                     kArrive + "ret void\ndead:") +
               kClusterBarrier + kClusterBarrier +
               "%result = load i32, ptr addrspace(3) %slot")),
      tabulate(64, [](int id) { return id < 32 ? id + 32 : -1; }));
}

TEST(Cluster, AnExitReleasesNothing) {
  expectReport(
      pair(kClusterBarrier + "%follower = xor i1 %leader, true" +
           when("%follower", "store i32 1, ptr addrspace(7) %theirs ; line 1\n"
                             "ret void\ndead:") +
           kClusterBarrier + "load i32, ptr addrspace(3) %slot ; line 2"),
      {"race", "test.cpp:1", "test.cpp:2"});
}

TEST(Cluster, ARelaxedArrivalReleasesNothing) {
  expectReport(pair(kWriteOwnBlock + kRelaxedArrive + kWait + kReadTheirs +
                    kClusterBarrier),
               {"race", "test.cpp:1", "test.cpp:2"});
}

static const std::string kSharedFence =
    "call void "
    "@llvm.nvvm.fence.release.sync_restrict.space.cta.scope.cluster()\n";
static const std::string kLightBarrier = kSharedFence + kRelaxedArrive + kWait;

TEST(Cluster, ALightBarrierReleasesTheBlocksOwnMemory) {
  std::string throughMap = mapToBlock("%own", "%slot", "%rank") +
                           "store i32 %id, ptr addrspace(7) %own\n";
  std::string atomic = "store i32 0, ptr addrspace(3) %slot\n"
                       "atomicrmw add ptr addrspace(3) %slot, i32 %id "
                       "monotonic\n";
  for (const std::string &write : {kWriteOwnBlock, throughMap, atomic})
    EXPECT_EQ(run(pair(write + kLightBarrier + kReadTheirs + kLightBarrier)),
              swapped());
}

TEST(Cluster, ALightBarrierReleasesReadsOfTheBlocksOwnMemory) {
  EXPECT_EQ(
      run(pair(kWriteOwnBlock + "%result = load i32, ptr addrspace(3) %slot\n" +
               kLightBarrier + "store i32 0, ptr addrspace(7) %theirs\n" +
               kClusterBarrier)),
      tabulate(64, [](int id) { return id; }));
}

TEST(Cluster, ALightBarrierReleasesNothingElse) {
  std::string start = "store i32 0, ptr addrspace(3) %slot\n"
                      "%peer = xor i32 %id, 32\n"
                      "%mine = getelementptr i32, ptr addrspace(1) %out, "
                      "i32 %id\n"
                      "%peers = getelementptr i32, ptr addrspace(1) %out, "
                      "i32 %peer\n" +
                      kLightBarrier;
  const char *readOwn = "load i32, ptr addrspace(3) %slot";
  for (auto [first, second] :
       {std::pair{"store i32 1, ptr addrspace(7) %theirs", readOwn},
        {"atomicrmw add ptr addrspace(7) %theirs, i32 1 monotonic", readOwn},
        {"load i32, ptr addrspace(7) %theirs",
         "store i32 1, ptr addrspace(3) %slot"},
        {"store i32 1, ptr addrspace(1) %peers",
         "load i32, ptr addrspace(1) %mine"}}) {
    auto with = [&](const std::string &barriers) {
      return pair(start + first + " ; line 1\n" + barriers + second +
                  " ; line 2");
    };
    expectReport(with(kLightBarrier + kLightBarrier),
                 {"race", "test.cpp:1", "test.cpp:2"});
    EXPECT_EQ(errorOf([&] { run(with(kClusterBarrier + kLightBarrier)); }), "");
  }
}

TEST(Cluster, ASharedFenceCoversOnlyWhatPrecedesIt) {
  expectReport(pair(kSharedFence + kWriteOwnBlock + kRelaxedArrive + kWait +
                    kReadTheirs + kClusterBarrier),
               {"race", "test.cpp:1", "test.cpp:2"});
}

static const std::string kRoles = R"(
  %second = icmp eq i32 %tid, 1
  %notFirst = xor i1 %first, true
  %notSecond = xor i1 %second, true
)" + mapToBlock("%word", "%array", "%other");
static const std::string kReadWord =
    "load i32, ptr addrspace(7) %word ; line 2";

/// Expects a kernel to be right with any barrier over threads 0 and 1 in the
/// middle, and to race without one.
static void expectBarrierNeeded(const std::string &before,
                                const std::string &after) {
  std::string overTwo =
      "%two = icmp ult i32 %tid, 2" +
      when("%two", "call void @llvm.nvvm.bar.warp.sync(i32 3)");
  auto with = [&](const std::string &middle) {
    return pair(kRoles + before + middle + after + kClusterBarrier);
  };
  for (const std::string &barrier : {overTwo, kWarpBarrier, kBlockBarrier})
    EXPECT_EQ(errorOf([&] { run(with(barrier)); }), "") << barrier;
  expectReport(with("call i32 @llvm.nvvm.redux.sync.or(i32 0, i32 -1)\n"),
               {"race", "test.cpp:1", "test.cpp:2"});
}

TEST(Cluster, OneThreadCanReleaseForAnother) {
  expectBarrierNeeded(kWriteOwnBlock, when("%second", kArrive) +
                                          when("%notSecond", kRelaxedArrive) +
                                          kWait + kReadWord + "\n");
}

TEST(Cluster, OneThreadCanFenceForAnother) {
  expectBarrierNeeded(kWriteOwnBlock, when("%second", kSharedFence) +
                                          kRelaxedArrive + kWait + kReadWord +
                                          "\n");
}

TEST(Cluster, OneThreadCanAcquireForAnother) {
  expectBarrierNeeded(
      "store i32 0, ptr addrspace(3) %slot\n" + kClusterBarrier +
          "atomicrmw add ptr addrspace(3) %slot, i32 1 monotonic ; line 1\n" +
          kArrive + when("%first", kWait + kReadWord),
      when("%second", kReadWord) + when("%notFirst", kWait));
}

TEST(Cluster, ReportsAWriteBetweenArriveAndWait) {
  expectReport(pair("store i32 0, ptr addrspace(3) %slot\n" + kArrive +
                    kWriteOwnBlock + kWait + kReadTheirs + kClusterBarrier),
               {"race", "test.cpp:1", "test.cpp:2"});
}

TEST(Cluster, ReportsABlockThatMayNotHaveStarted) {
  expectReport(pair(kArrive +
                    "store i32 0, ptr addrspace(7) %theirs ; line 5\n" + kWait +
                    kClusterBarrier),
               {"test.cpp:5", "may not have started"});
}

TEST(Cluster, ReportsABlockThatMayHaveExited) {
  std::string exchange = kWriteOwnBlock + kClusterBarrier + kReadTheirs;
  expectReport(pair(exchange), {"test.cpp:2", "may have exited"});
  expectReport(pair(exchange + kArrive), {"test.cpp:2", "may have exited"});
  // The visit follows the visitor's arrival, so the wait does not cover it.
  expectReport(
      pair(kWriteOwnBlock + kClusterBarrier + kArrive + kReadTheirs + kWait),
      {"test.cpp:2", "may have exited"});
}

TEST(Cluster, ReportsABlockThatHasExited) {
  expectReport(pair(kWriteOwnBlock + kClusterBarrier +
                    when("%leader", "ret void\ndead:") + kClusterBarrier +
                    kReadTheirs),
               {"block 1", "test.cpp:2", "may have exited", "of block 0"});
}

TEST(Cluster, ReportsARankOutsideTheCluster) {
  for (const char *rank : {"2", "-1", "1000000"})
    expectReport(pair(kClusterBarrier + mapToBlock("%p", "%slot", rank) +
                      "store i32 0, ptr addrspace(7) %p ; line 5\n" +
                      kClusterBarrier),
                 {"test.cpp:5", "out of bounds", "the cluster has 2 blocks"});
}

TEST(Cluster, ReportsUnpairedArrivalsAndWaits) {
  expectReport(pair(kArrive + atLine(5, kArrive)),
               {"test.cpp:5", "a second arrival"});
  expectReport(pair(atLine(5, kWait)), {"test.cpp:5", "without an arrival"});
}

TEST(Cluster, ReportsADeadlockWithABlockBarrier) {
  expectReport(pair(when("%first", kArrive + atLine(5, kWait)) +
                    atLine(6, kBlockBarrier)),
               {"deadlock", "test.cpp:5", "test.cpp:6"});
}

TEST(Cluster, ReportsAnAlignedArrivalOfPartOfAWarp) {
  expectReport(
      pair(when(
          "%first",
          "call void @llvm.nvvm.barrier.cluster.arrive.aligned() ; line 5")),
      {"test.cpp:5", "not all threads reach"});
}
