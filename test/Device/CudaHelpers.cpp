// Streams, graphs, and a kernel written in PTX.

#include "CudaHelpers.h"

#include <array>
#include <string>

using namespace topk;
using namespace topk::test;
using cuda::driver;

namespace {
/// Makes GPU 0's primary context current.
class OnGpu {
public:
  OnGpu() {
    driver().deviceGet({}, &handle, 0);
    driver().primaryContextRetain({}, &context, handle);
    driver().contextPush({}, context);
  }
  OnGpu(const OnGpu &) = delete;
  OnGpu &operator=(const OnGpu &) = delete;
  ~OnGpu() {
    driver().contextPop.unchecked(&context);
    driver().primaryContextRelease.unchecked(handle);
  }

private:
  cuda::DeviceHandle handle = 0;
  cuda::Context context = nullptr;
};
} // namespace

int64_t test::freeGpuBytes() {
  OnGpu scope;
  size_t free = 0;
  size_t total = 0;
  callDriver("cuMemGetInfo_v2", &free, &total);
  return static_cast<int64_t>(free);
}

CudaStream::CudaStream() {
  constexpr unsigned kNonBlocking = 1;
  OnGpu scope;
  driver().streamCreate({}, &stream, kNonBlocking);
}

CudaStream::~CudaStream() { driver().streamDestroy.unchecked(stream); }

CudaGraph::CudaGraph(Stream stream, const std::function<void()> &enqueue) {
  OnGpu scope;
  void *graph = nullptr;
  callDriver("cuStreamBeginCapture_v2", stream, cuda::CaptureMode::Global);
  try {
    enqueue();
  } catch (...) {
    // An open capture would fail every later test.
    cuda::Call<Stream, void **>(driver().library, "cuStreamEndCapture")
        .unchecked(stream, &graph);
    throw;
  }
  callDriver("cuStreamEndCapture", stream, &graph);
  callDriver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
  callDriver("cuGraphDestroy", graph);
}

CudaGraph::~CudaGraph() {
  cuda::Call<void *>(driver().library, "cuGraphExecDestroy")
      .unchecked(executable);
}

void CudaGraph::launch(Stream stream) const {
  OnGpu scope;
  callDriver("cuGraphLaunch", executable, stream);
}

constexpr int kThreads = 1024;

constexpr const char *kPrologue = R"(
.address_size 64
.visible .entry slow_copy(.param .u64 delay, .param .u64 to, .param .u64 from,
                          .param .u64 bytes) {
  .reg .u64 %deadline, %now, %to, %from, %bytes, %at, %address;
  .reg .u32 %thread, %word;
  .reg .pred %again, %done;
)";

constexpr const char *kBody = R"(
  ld.param.u64 %deadline, [delay];
  ld.param.u64 %to, [to];
  ld.param.u64 %from, [from];
  ld.param.u64 %bytes, [bytes];
  mov.u64 %now, %globaltimer;
  add.u64 %deadline, %deadline, %now;
WAIT:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %again, %now, %deadline;
  @%again bra WAIT;
  mov.u32 %thread, %tid.x;
  mul.wide.u32 %at, %thread, 4;
COPY:
  setp.ge.u64 %done, %at, %bytes;
  @%done ret;
  add.u64 %address, %from, %at;
  ld.global.u32 %word, [%address];
  add.u64 %address, %to, %at;
  st.global.u32 [%address], %word;
  mov.u32 %thread, %ntid.x;
  mad.wide.u32 %at, %thread, 4, %at;
  bra COPY;
}
)";

SlowCopy::SlowCopy(Device &device) {
  bool early =
      findArchitecture(device.limits().target.sm)->hasDependentLaunch();
  std::string ptx =
      std::string(".version 7.8\n.target ") + (early ? "sm_90" : "sm_80") +
      kPrologue + (early ? "  griddepcontrol.launch_dependents;" : "") + kBody;
  kernel = device.load({.name = "slow_copy", .code = ptx, .threads = kThreads});
}

void SlowCopy::launch(Stream stream, int32_t blocks,
                      std::chrono::nanoseconds delay, void *to,
                      const void *from, int64_t bytes) {
  auto arguments = std::to_array<Argument>(
      {int64_t{delay.count()}, reinterpret_cast<int64_t>(to),
       reinterpret_cast<int64_t>(from), bytes});
  kernel->launch({.rows = blocks, .arguments = arguments, .stream = stream});
}
