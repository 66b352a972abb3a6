// Races within a block, and reads of what nothing wrote.

#include "Harness.h"

using namespace topk;
using namespace topk::test;

static const std::string kWriteOwn =
    "store i32 %tid, ptr addrspace(3) %slot ; line 1\n";
static const std::string kClear =
    "store i32 0, ptr addrspace(3) %slot\n" + kBlockBarrier;
static const std::string kAdd =
    "atomicrmw add ptr addrspace(3) %array, i32 1 monotonic ; line 3\n";

static std::string readNeighbour(int distance) {
  return "%n = xor i32 %tid, " + std::to_string(distance) + R"(
    %p = getelementptr i32, ptr addrspace(3) %array, i32 %n
    %result = load i32, ptr addrspace(3) %p ; line 2
  )";
}

TEST(Race, NamesBothAccesses) {
  expectReport(
      {.body = kClear + "%late = icmp eq i32 %id, 104" +
               when("%late", "store i32 1, ptr addrspace(3) %array ; line 1") +
               when("%first", "load i32, ptr addrspace(3) %array ; line 2"),
       .threads = 64,
       .rows = 2},
      {"race", "block 1, thread 40 at test.cpp:1",
       "block 1, thread 0 at test.cpp:2", "byte 0 of the shared memory"});
}

TEST(Race, EqualWritesRace) {
  expectReport({.body = "store i32 0, ptr addrspace(3) %array"},
               {"race", "4-byte write", "with the write by"});
}

TEST(Race, AWarpBarrierOrdersOnlyItsWarp) {
  std::string write = kClear + kWriteOwn + kWarpBarrier;
  EXPECT_EQ(run({.body = write + readNeighbour(1), .threads = 64}),
            tabulate(64, [](int t) { return t ^ 1; }));
  expectReport({.body = write + readNeighbour(32), .threads = 64},
               {"race", "test.cpp:1", "test.cpp:2"});
}

TEST(Race, OtherWarpOperationsOrderNothing) {
  for (std::string operation :
       {"shfl.sync.idx.i32(i32 -1, i32 0, i32 0, i32 31)\n",
        "vote.ballot.sync(i32 -1, i1 true)\n",
        "match.any.sync.i32(i32 -1, i32 0)\n",
        "redux.sync.add(i32 0, i32 -1)\n"})
    expectReport({.body = kWriteOwn + "call i32 @llvm.nvvm." + operation +
                          readNeighbour(1)},
                 {"race", "test.cpp:1", "test.cpp:2"});
}

TEST(Race, AtomicsCommuteOnlyWithAtomics) {
  std::string read = "%result = load i32, ptr addrspace(3) %array ; line 2";
  EXPECT_EQ(run({.body = kClear + kAdd + kBlockBarrier + read, .threads = 256}),
            Words(256, 256));
  expectReport({.body = kClear + kAdd + read},
               {"race", "atomic update", "test.cpp:2", "test.cpp:3"});
  expectReport({.body = kClear + kAdd + kWriteOwn},
               {"race", "atomic update", "test.cpp:1", "test.cpp:3"});
}

TEST(Race, ManyOrderedReadsDoNotHideAnUnorderedOne) {
  expectReport(
      {.body = kClear + "%outsider = icmp eq i32 %tid, 32" +
               when("%outsider", "load i32, ptr addrspace(3) %array ; line 2") +
               "%inside = icmp ult i32 %tid, 32" + when("%inside", R"(
    br label %start
  start:
    br label %loop
  loop:
    %i = phi i32 [0, %start], [%next, %loop]
    load i32, ptr addrspace(3) %array
    %next = add i32 %i, 1
    )" + kWarpBarrier + R"(
    %more = icmp ult i32 %next, 100
    br i1 %more, label %loop, label %done
  done:)") + when("%first", kWriteOwn),
       .threads = 64},
      {"race", "test.cpp:1", "thread 32 at test.cpp:2"});
}

TEST(Race, NeighbouringBytesDoNotRace) {
  std::string writeBytes = R"(
    %byte = trunc i32 %tid to i8
    %p = getelementptr i8, ptr addrspace(3) %array, i32 %tid
    store i8 %byte, ptr addrspace(3) %p ; line 1
  )";
  std::string readWord = "%result = load i32, ptr addrspace(3) %array ; line 2";
  EXPECT_EQ(run({.body = writeBytes + kBlockBarrier + readWord}),
            Words(32, 0x03020100));
  expectReport({.body = kClear + writeBytes + readWord},
               {"race", "test.cpp:1", "test.cpp:2"});
}

TEST(Race, AVectorRacesWithItsLastElement) {
  expectReport(
      {.body =
           kClear + "%third = icmp eq i32 %tid, 3" + when("%third", kWriteOwn) +
           when("%first", "load <4 x i32>, ptr addrspace(3) %slot ; line 2")},
      {"race", "test.cpp:1", "test.cpp:2"});
}

TEST(Race, WritableMatricesAreCheckedToo) {
  std::string write =
      when("%first", "store i32 7, ptr addrspace(1) %out ; line 1");
  std::string read = "%x = load i32, ptr addrspace(1) %out ; line 2\n";
  EXPECT_EQ(run({.body = write + kBlockBarrier + read + kBlockBarrier +
                         "%result = add i32 %x, 1"}),
            Words(32, 8));
  expectReport({.body = write + read},
               {"race", "argument 1", "test.cpp:1", "test.cpp:2"});
  expectReport({.body = write, .clusterSize = 2},
               {"race", "block 0", "block 1"});
}

TEST(Uninitialised, ReportsAReadOrAnAtomic) {
  expectReport({.body = kWriteOwn + kBlockBarrier + readNeighbour(32)},
               {"uninitialised", "test.cpp:2", "nothing has written it"});
  expectReport({.body = kAdd}, {"uninitialised", "test.cpp:3"});
}

TEST(Uninitialised, AnEarlierRowLeavesNothingBehind) {
  TestKernel kernel = {.body = "%early = icmp eq i32 %block, 0" +
                               when("%early", kWriteOwn) + readNeighbour(0),
                       .rows = 2};
  expectReport(kernel, {"block 1", "uninitialised"});
  EXPECT_EQ(runOn(*createDevice(false), kernel),
            tabulate(64, [](int id) { return id < 32 ? id : 0x7B7B7B7B; }));
}

TEST(Uninitialised, AnArrayDoesNotInheritTheOneThatItOverlaps) {
  auto reuse = [](const std::string &write) {
    return TestKernel{
        .body = kWriteOwn +
                "%p = getelementptr i32, ptr addrspace(3) @topk_shared_0_128, "
                "i32 %tid\n" +
                write + "%result = load i32, ptr addrspace(3) %p ; line 2",
        .globals = "@topk_shared_0_128 = external addrspace(3) global i8"};
  };
  EXPECT_EQ(run(reuse("store i32 5, ptr addrspace(3) %p\n")), Words(32, 5));
  expectReport(reuse(""),
               {"uninitialised", "another array", "test.cpp:1", "test.cpp:2"});
}
