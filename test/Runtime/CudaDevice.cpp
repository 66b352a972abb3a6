// The CUDA device against a mock driver: its limits, launches and errors.

#include "CudaDevice.h"
#include "DeviceBuffer.h"
#include "MockTest.h"
#include "Support/Errors.h"

#include <array>

using namespace topk;
using namespace topk::test;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

/// Makes every call that a selection does.
static void useDevice() {
  std::unique_ptr<Device> device = createCudaDevice();
  DeviceBuffer buffer(*device, std::array<std::byte, 4>{});
  device->load({.name = "probe"})->launch({.rows = 1});
  device->synchronize(nullptr);
  buffer.download();
}

namespace {

class CudaDevice : public MockTest {};

TEST_F(CudaDevice, ADriverWithoutAGpuIsUnavailable) {
  mock.failures["cuInit"] = 100;
  EXPECT_THAT(useDevice,
              failsWith(ErrorKind::Unavailable, "cuInit failed: MOCK_ERROR"));
}

TEST_F(CudaDevice, AMissingOrdinalIsUnavailable) {
  EXPECT_THAT([] { createCudaDevice(1); },
              failsWith(ErrorKind::Unavailable, "there is no GPU 1"));
}

TEST_F(CudaDevice, AnOldGpuIsUnavailable) {
  mock.limits.target.sm = 75;
  EXPECT_THAT(useDevice, failsWith(ErrorKind::Unavailable,
                                   "Mock GPU is sm_75, and topk needs sm_80"));
}

TEST_F(CudaDevice, ADriverThatCannotStartSaysWhatToDo) {
  for (auto [status, advice] : {std::pair{34, "stubs folder"},
                                {36, "update NVIDIA's driver"},
                                {100, "CUDA_VISIBLE_DEVICES"},
                                {803, "reboot"}}) {
    mock.failures["cuInit"] = status;
    EXPECT_THAT(useDevice, failsWith(ErrorKind::Unavailable, advice));
    EXPECT_THAT(useDevice, failsWith(ErrorKind::Unavailable, "the device cpu"));
  }
}

TEST_F(CudaDevice, AMissingOrOldGpuSaysWhatToDo) {
  mock.limits.target.sm = 75;
  for (int ordinal : {0, 1})
    for (const char *advice : {"CUDA_VISIBLE_DEVICES", "the device cpu"})
      EXPECT_THAT([&] { createCudaDevice(ordinal); },
                  failsWith(ErrorKind::Unavailable, advice));
}

TEST_F(CudaDevice, AnUnknownGpuGetsTheArchitectureBeforeIt) {
  mock.limits = {{103, 232448}, 160, 8};
  DeviceLimits limits = createCudaDevice()->limits();
  EXPECT_EQ(limits.target, (Target{100, 232448}));
  EXPECT_EQ(limits.multiprocessors, 160);
  EXPECT_EQ(limits.maxClusterSize, 16);
}

TEST_F(CudaDevice, AnOldDriverGetsNoNewPtx) {
  mock.version = 12060;
  EXPECT_FALSE(createCudaDevice()->limits().target.newPtx);
}

TEST_F(CudaDevice, AClusterIsNoLargerThanTheChipHolds) {
  mock.limits.maxClusterSize = 8;
  std::unique_ptr<Device> device = createCudaDevice();
  device->load({.threads = 512, .cluster = true})
      ->launch({.rows = 5, .clusterSize = 16});
  EXPECT_THAT(thread.launch.grid, ElementsAre(40, 1, 1));
}

TEST_F(CudaDevice, ACeilingLowersTheLimitsAndIsEnforced) {
  auto device = createCudaDevice(0, typicalLimits(*findArchitecture(89)));
  EXPECT_EQ(device->limits().target, (Target{89, 101376}));
  EXPECT_EQ(device->limits().maxClusterSize, 1);
  EXPECT_THAT([&] { device->load({.sharedBytes = 101377}); },
              failsWith(ErrorKind::Device, "the limit is 101376"));
}

TEST_F(CudaDevice, ALaunchHasAClusterForEachRow) {
  using Kind = cuda::LaunchAttribute::Kind;
  MockStream stream{&mock.primary[0]};
  std::unique_ptr<Device> device = createCudaDevice();
  device
      ->load({.threads = 512,
              .sharedBytes = 4096,
              .cluster = true,
              .dependentLaunch = true})
      ->launch({.rows = 5, .clusterSize = 3, .stream = &stream});
  EXPECT_THAT(thread.launch.grid, ElementsAre(15, 1, 1));
  EXPECT_THAT(thread.launch.block, ElementsAre(512, 1, 1));
  EXPECT_EQ(thread.launch.sharedBytes, 4096U);
  EXPECT_EQ(thread.launch.stream, &stream);
  ASSERT_EQ(thread.launch.attributeCount, 2U);
  EXPECT_EQ(thread.launchAttributes[0].kind, Kind::ClusterDimension);
  EXPECT_EQ(thread.launchAttributes[0].value[0], 3U);
  EXPECT_EQ(thread.launchAttributes[1].kind,
            Kind::ProgrammaticStreamSerialization);
}

TEST_F(CudaDevice, APlainLaunchHasNoAttributes) {
  useDevice();
  EXPECT_THAT(thread.launch.grid, ElementsAre(1, 1, 1));
  EXPECT_EQ(thread.launch.attributeCount, 0U);
}

TEST_F(CudaDevice, EveryFailedCallIsNamed) {
  for (std::string call :
       {"cuDeviceGetCount", "cuDeviceGet", "cuDeviceGetName",
        "cuDeviceGetAttribute", "cuDevicePrimaryCtxRetain",
        "cuCtxPushCurrent_v2", "cuMemAlloc_v2", "cuMemcpyHtoD_v2",
        "cuMemcpyDtoH_v2", "cuStreamSynchronize"}) {
    mock.failures = {{call, 1}};
    EXPECT_THAT(useDevice, failsWith(ErrorKind::Device, call + " failed"));
  }
}

TEST_F(CudaDevice, AFailureWithAKernelNamesItToo) {
  for (std::string call : {"cuModuleLoadDataEx", "cuModuleGetFunction",
                           "cuFuncSetAttribute", "cuLaunchKernelEx"}) {
    mock.failures = {{call, 1}};
    EXPECT_THAT(useDevice, failsWith(ErrorKind::Device,
                                     call + " failed for kernel probe"));
  }
}

TEST_F(CudaDevice, RefusedPtxComesWithTheLog) {
  mock.failures["cuModuleLoadDataEx"] = 218;
  EXPECT_THAT(useDevice, failsWith(ErrorKind::Device, "the assembler's log"));
}

TEST_F(CudaDevice, OnlyStickyErrorsAskForARestart) {
  auto asksForRestart =
      AllOf(HasSubstr("context is lost"), HasSubstr("must restart"));
  for (int status : {226, 700, 702, 710, 714, 719, 721}) {
    mock.failures["cuLaunchKernelEx"] = status;
    EXPECT_THAT(useDevice, ThrowsMessage<Error>(asksForRestart)) << status;
  }
  for (int status : {2, 701, 713, 720}) {
    mock.failures["cuLaunchKernelEx"] = status;
    EXPECT_THAT(useDevice, ThrowsMessage<Error>(Not(asksForRestart))) << status;
  }
}

TEST_F(CudaDevice, AProbeTellsWhetherAnyOtherErrorLostTheContext) {
  // ECC, NVLink, MPS, a bad value, the unknown error, and one of the future.
  for (int status : {214, 220, 806, 1, 999, 1234}) {
    SCOPED_TRACE(status);
    mock.failures = {{"cuLaunchKernelEx", status}};
    EXPECT_THAT(useDevice, failsWith(ErrorKind::Device, "cuLaunchKernelEx"));
    for (const char *probe : {"cuStreamCreate", "cuStreamQuery"}) {
      mock.failures = {{"cuLaunchKernelEx", status},
                       {probe, status == 1 ? 700 : status}};
      EXPECT_THAT(useDevice, failsWith(ErrorKind::ContextLost, "must restart"));
    }
  }
}

TEST_F(CudaDevice, AProbeThatCannotRunClearsNoSeriousError) {
  mock.failures = {{"cuLaunchKernelEx", 214}, {"cuStreamCreate", 2}};
  EXPECT_THAT(useDevice, failsWith(ErrorKind::ContextLost, "must restart"));
  mock.failures["cuLaunchKernelEx"] = 2;
  EXPECT_THAT(useDevice, failsWith(ErrorKind::Device, "free some of the GPU"));
}

TEST_F(CudaDevice, AnErrorIsClassedByWhatTheCallerCanDo) {
  auto expect = [&](int status, ErrorKind kind, const char *text) {
    mock.failures = {{"cuModuleLoadDataEx", status}};
    EXPECT_THAT(useDevice, failsWith(kind, text)) << status;
  };
  expect(221, ErrorKind::Unavailable, "libnvidia-ptxjitcompiler");
  expect(223, ErrorKind::Unavailable, "CUDA_DISABLE_PTX_JIT");
  for (int status : {3, 4, 34, 36, 46, 102, 209, 801, 802, 803, 804, 805, 808})
    expect(status, ErrorKind::Unavailable, "cuModuleLoadDataEx");
  for (int status : {201, 400, 709})
    expect(status, ErrorKind::BadInput, "the stream or its context");
  expect(900, ErrorKind::Device, "prepare it before the capture");
}

} // namespace
