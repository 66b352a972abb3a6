// Asynchronous copies, and the wait for the previous kernel.

#include "Harness.h"

using namespace topk;
using namespace topk::test;

static const Words kInput = tabulate(128, [](int i) { return 1000 + i; });

/// `%from` and `%to` are the thread's 16 bytes of the input and of the array.
static const std::string kAddresses = R"(
  %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %tid
  %to = getelementptr <4 x i32>, ptr addrspace(3) %array, i32 %tid
)";
static const std::string kCommit =
    "call void @llvm.nvvm.cp.async.commit.group()\n";
static const std::string kWaitAll =
    "call void @llvm.nvvm.cp.async.wait.all()\n";

static std::string startCopy(const std::string &form,
                             const std::string &to = "%to",
                             const std::string &size = "") {
  return "call void @llvm.nvvm.cp.async." + form + "(ptr addrspace(3) " + to +
         ", ptr addrspace(1) %from" + size + ") ; line 1\n";
}

static std::string waitGroup(int newest) {
  return "call void @llvm.nvvm.cp.async.wait.group(i32 " +
         std::to_string(newest) + ")\n";
}

static std::string readWord(int word) {
  return "%p = getelementptr i32, ptr addrspace(3) %to, i32 " +
         std::to_string(word) +
         "\n%result = load i32, ptr addrspace(3) %p ; line 2\n";
}

static Words copied(int word) {
  return tabulate(32, [&](int t) { return kInput[4 * t + word]; });
}

TEST(Copy, MovesEachSize) {
  for (auto [form, last] : {std::pair("ca.shared.global.4", 0),
                            {"ca.shared.global.8", 1},
                            {"ca.shared.global.16", 3},
                            {"cg.shared.global.16", 3}}) {
    std::string body = kAddresses + startCopy(form) + kWaitAll;
    EXPECT_EQ(run({.body = body + readWord(last)}, kInput), copied(last));
    if (last < 3)
      expectReport({.body = body + readWord(last + 1)}, {"uninitialised"},
                   kInput);
  }
}

TEST(Copy, PadsAShortSourceWithZeros) {
  auto body = [](const std::string &size) {
    return kAddresses +
           startCopy("cg.shared.global.16.s", "%to", ", i32 " + size) +
           kWaitAll;
  };
  EXPECT_EQ(run({.body = body("8") + readWord(1)}, kInput), copied(1));
  EXPECT_EQ(run({.body = body("8") + readWord(2)}, kInput), Words(32, 0));
  EXPECT_EQ(run({.body = body("0") + readWord(0)}), Words(32, 0));
  expectReport({.body = body("20")}, {"test.cpp:1", "16 bytes reads 20"},
               Words(256));
}

TEST(Copy, WaitsForAllButTheNewestGroups) {
  std::string twoGroups =
      kAddresses + "%next = getelementptr i32, ptr addrspace(3) %to, i32 1\n" +
      startCopy("ca.shared.global.4") + kCommit +
      startCopy("ca.shared.global.4", "%next") + kCommit;
  EXPECT_EQ(run({.body = twoGroups + waitGroup(1) + readWord(0)}, kInput),
            copied(0));
  EXPECT_EQ(run({.body = twoGroups + waitGroup(0) + readWord(1)}, kInput),
            copied(0));
  expectReport({.body = twoGroups + waitGroup(1) + readWord(1)},
               {"copy in flight", "test.cpp:1", "test.cpp:2"}, kInput);
}

TEST(Copy, NeitherABarrierNorAGroupWaitCompletesAnUncommittedCopy) {
  TestKernel kernel = {.body = kAddresses + startCopy("ca.shared.global.4") +
                               waitGroup(0) + kBlockBarrier + readWord(0)};
  expectReport(kernel, {"copy in flight"}, kInput);
  EXPECT_NE(runOn(*createDevice(false), kernel, kInput), copied(0));
}

TEST(Copy, OtherThreadsNeedABarrierAfterTheWait) {
  std::string start = kAddresses + startCopy("ca.shared.global.4");
  std::string read = "%result = load i32, ptr addrspace(3) %array ; line 2";
  EXPECT_EQ(run({.body = start + kWaitAll + kBlockBarrier + read}, kInput),
            Words(32, 1000));
  expectReport({.body = start + kBlockBarrier + kWaitAll +
                        "call i32 @llvm.nvvm.redux.sync.or(i32 0, i32 -1)\n" +
                        read},
               {"race", "test.cpp:1", "test.cpp:2"}, kInput);
}

TEST(Copy, ChecksBothEnds) {
  expectReport({.body = kAddresses + startCopy("cg.shared.global.16")},
               {"thread 31", "out of bounds", "16-byte read"}, Words(127));
  expectReport({.body = kAddresses + when("%first", R"(
    %odd = getelementptr i32, ptr addrspace(3) %to, i32 1
    )" + startCopy("ca.shared.global.8", "%odd"))},
               {"misaligned", "8-byte write"}, kInput);
}

TEST(DependentLaunch, AllowsGlobalAccessesOnlyAfterTheWait) {
  std::string hint = "call void @llvm.nvvm.griddepcontrol.launch.dependents()\n"
                     "store i32 0, ptr addrspace(3) %slot\n";
  std::string wait = "call void @llvm.nvvm.griddepcontrol.wait()\n";
  std::string load = "%result = load i32, ptr addrspace(1) %in ; line 3\n";
  EXPECT_EQ(run({.body = hint + wait + load, .dependentLaunch = true}, kInput),
            Words(32, 1000));
  expectReport({.body = hint + load + wait, .dependentLaunch = true},
               {"test.cpp:3", "precedes griddepcontrol.wait"}, kInput);
  expectReport({.body = "%result = add i32 0, 0", .dependentLaunch = true},
               {"4-byte write", "precedes griddepcontrol.wait"});
}
