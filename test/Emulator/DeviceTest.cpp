// The emulator as a device: loading, launching and memory.

#include "Harness.h"

#include <algorithm>
#include <thread>

using namespace topk;
using namespace topk::test;
using testing::HasSubstr;

static std::string binaryError(const Binary &binary) {
  return errorOf([&] { createDevice()->load(binary); });
}

static std::string loadError(const TestKernel &kernel) {
  return binaryError(kernel.binary());
}

TEST(Load, RefusesWhatItDoesNotModel) {
  EXPECT_THAT(
      loadError({.body = "call i32 @llvm.nvvm.read.ptx.sreg.clock() ; line 8"}),
      HasSubstr("intrinsic llvm.nvvm.read.ptx.sreg.clock at test.cpp:8"));
  for (auto [body, reason] :
       {std::pair(R"(call void asm sideeffect "exit;", ""())", "assembly"),
        {"call void @test(%matrix %input, %matrix %output) ; line 1",
         "call to 'test'"},
        {"fence acq_rel", "a fence"},
        {"alloca i32, i32 %tid", "dynamic alloca"},
        {"inttoptr i32 %tid to ptr addrspace(3)", "fewer than 64 bits"},
        {"call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %rank)",
         "not a constant"},
        {"call <2 x i32> @llvm.masked.load(ptr addrspace(1) %in, <2 x i1> "
         "splat (i1 true), <2 x i32> poison)",
         "llvm.masked.load"}})
    EXPECT_THAT(loadError({.body = body}), HasSubstr(reason));
  EXPECT_THAT(loadError({.body = "", .parameters = ", ptr %raw"}),
              HasSubstr("parameter 2"));
}

TEST(Load, RefusesGlobalsThatItCannotCheck) {
  EXPECT_THAT(loadError({.body = "load i32, ptr addrspace(3) @g",
                         .globals = "@g = addrspace(3) global i32 undef"}),
              HasSubstr("named topk_shared_<offset>_<bytes>"));
  EXPECT_THAT(loadError({.body = "load i32, ptr addrspace(1) @g",
                         .globals = "@g = addrspace(1) global i32 0"}),
              HasSubstr("not a constant table"));
  EXPECT_THAT(loadError({.body = "store i32 0, ptr addrspace(1) @g",
                         .globals = "@g = addrspace(1) constant i32 0"}),
              HasSubstr("a write to a constant table"));
  EXPECT_THAT(loadError({.body = "", .sharedBytes = 4095}),
              HasSubstr("ends past the 4095 bytes"));
}

TEST(Load, RefusesMalformedCode) {
  EXPECT_THAT(loadError({.body = "nonsense"}), HasSubstr("is not LLVM IR"));
  EXPECT_THAT(loadError({.body = "%x = add i32 %x, 1"}),
              HasSubstr("invalid IR"));
  EXPECT_THAT(binaryError({.name = "f", .code = "", .threads = 32}),
              HasSubstr("no such function"));
  EXPECT_THAT(
      binaryError({.name = "f", .code = "BC\xC0\xDE....", .threads = 32}),
      HasSubstr("cannot load kernel 'f'"));
}

TEST(Load, RefusesWhatTheDeviceCannotHold) {
  for (int threads : {0, 48, 2048})
    EXPECT_THAT(loadError({.body = "", .threads = threads}),
                HasSubstr("whole warps"));
  EXPECT_THAT(loadError({.body = "", .sharedBytes = 232449}),
              HasSubstr("the device has 232448"));
}

TEST(Launch, PassesEachKindOfArgument) {
  TestKernel kernel = {
      .body = when("%first", R"(
    %rowStride = extractvalue %matrix %input, 1
    %columnStride = extractvalue %matrix %input, 2
    %rows = extractvalue %matrix %input, 3
    %columns = extractvalue %matrix %input, 4
    %v0 = insertvalue %all poison, i64 %rowStride, 0
    %v1 = insertvalue %all %v0, i64 %columnStride, 1
    %v2 = insertvalue %all %v1, i32 %rows, 2
    %v3 = insertvalue %all %v2, i32 %columns, 3
    %v4 = insertvalue %all %v3, i32 %a, 4
    %v5 = insertvalue %all %v4, i64 %b, 5
    %v6 = insertvalue %all %v5, float %c, 6
    %v7 = insertvalue %all %v6, double %d, 7
    store %all %v7, ptr addrspace(1) %out)"),
      .globals = "%all = type <{i64, i64, i32, i32, i32, i64, float, double}>",
      .parameters = ", i32 %a, i64 %b, float %c, double %d"};
  Words output(12);
  launch(*createDevice(), kernel,
         {MatrixArgument{{nullptr, 11, 12, 13, 14}, 4}, rowOf(output, true), 15,
          int64_t{16} << 32, 1.0F, 2.0});
  EXPECT_EQ(output, (Words{11, 0, 12, 0, 13, 14, 15, 0, 16, 0x3F800000, 0,
                           0x40000000}));
}

TEST(Launch, RefusesALaunchThatDoesNotFitTheKernel) {
  auto launchError = [](const TestKernel &kernel,
                        const std::vector<Argument> &arguments) {
    return errorOf([&] { launch(*createDevice(), kernel, arguments); });
  };
  MatrixArgument none;
  EXPECT_THAT(launchError({}, {none}),
              HasSubstr("it takes 2 arguments, but got 1"));
  EXPECT_THAT(launchError({}, {none, 1.0}),
              HasSubstr("argument 1 is a double, but must be a matrix"));
  EXPECT_THAT(launchError({.clusterSize = 17}, {none, none}),
              HasSubstr("from 1 to 16"));
  EXPECT_THAT(launchError({.clusterSize = 0}, {none, none}),
              HasSubstr("from 1 to 1"));
  EXPECT_THAT(launchError({.rows = -1}, {none, none}), HasSubstr("-1 rows"));
  EXPECT_THAT(
      launchError({}, {none, MatrixArgument{{nullptr, INT64_MIN, 1, 2, 2}, 4}}),
      HasSubstr("impossible element size or stride"));
}

/// Each thread's result is its place in the order in which they ran.
static const TestKernel kTickets = {
    .body = "store i32 0, ptr addrspace(3) %slot\n" + kBlockBarrier +
            "%result = atomicrmw add ptr addrspace(3) %array, i32 1 monotonic",
    .threads = 128};

TEST(Launch, TheSeedDecidesTheOrderOfThreads) {
  auto device = createDevice(true, 1);
  Words order = runOn(*device, kTickets);
  EXPECT_TRUE(std::ranges::is_permutation(
      order, tabulate(128, [](int t) { return t; })));
  EXPECT_EQ(runOn(*device, kTickets), order);
  EXPECT_EQ(runOn(*createDevice(false, 1), kTickets), order);
  EXPECT_NE(runOn(*createDevice(true, 2), kTickets), order);
}

TEST(Launch, TheDeviceOutlivesAFault) {
  auto device = createDevice();
  Words order = runOn(*device, kTickets);
  for (const std::string &broken :
       {kBlockBarrier + "store i32 0, ptr addrspace(3) %array",
        when("%first", kBlockBarrier)}) {
    EXPECT_NE(
        errorOf([&] { runOn(*device, {.body = broken, .threads = 256}); }), "");
    EXPECT_EQ(runOn(*device, kTickets), order);
  }
}

TEST(Launch, HostThreadsCanShareADevice) {
  auto device = createDevice();
  Words order = runOn(*device, kTickets);
  std::array<std::jthread, 4> threads;
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      for (int i = 0; i < 5; ++i)
        EXPECT_EQ(runOn(*device, kTickets), order);
    });
}

TEST(Launch, ReportsProgress) {
  std::vector<std::pair<int64_t, int64_t>> calls;
  std::unique_ptr<Device> device(
      topk_create_emulator({.progress = [&](int64_t done, int64_t rows) {
        calls.emplace_back(done, rows);
      }}));
  runOn(*device, {.rows = 0});
  runOn(*device, {.clusterSize = 2, .rows = 3});
  EXPECT_EQ(calls, (decltype(calls){{1, 3}, {2, 3}, {3, 3}}));
}

TEST(Memory, IsAlignedAndCopiesBothWays) {
  auto device = createDevice();
  EXPECT_EQ(device->allocate(0), nullptr);
  auto *memory = static_cast<int32_t *>(device->allocate(12));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 256, 0U);
  Words sent = {1, 2, 3};
  Words received(3);
  device->upload(memory, sent.data(), 12);
  device->download(received.data(), memory, 12);
  EXPECT_EQ(received, sent);
  EXPECT_THAT(errorOf([&] { device->upload(memory + 1, sent.data(), 12); }),
              HasSubstr("overruns an allocation of 12"));
  device->release(memory);
  EXPECT_THAT(errorOf([&] { device->allocate(size_t{1} << 62); }),
              HasSubstr("cannot allocate"));
}

TEST(Memory, AHugeAllocationIsSparse) {
  constexpr int64_t kStride = int64_t{1} << 34;
  auto device = createDevice();
  auto *memory = static_cast<int32_t *>(device->allocate((kStride + 1) * 4));
  Words ends = {5, 6};
  device->upload(memory, ends.data(), 4);
  device->upload(memory + kStride, &ends[1], 4);

  Words output(64);
  launch(*device,
         {.body = R"(
    %stride = extractvalue %matrix %input, 1
    %row = zext i32 %block to i64
    %offset = mul i64 %row, %stride
    %p = getelementptr i32, ptr addrspace(1) %in, i64 %offset
    %result = load i32, ptr addrspace(1) %p)",
          .rows = 2},
         {MatrixArgument{{memory, kStride, 1, 2, 1}, 4}, rowOf(output, true)});
  EXPECT_EQ(output, tabulate(64, [](int id) { return 5 + id / 32; }));
}
