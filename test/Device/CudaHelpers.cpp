// Streams, and a kernel written in PTX.

#include "CudaHelpers.h"

#include "Driver.h"

#include <array>
#include <string>

using namespace topk;
using namespace topk::test;
using cuda::driver;

CudaStream::CudaStream() {
  constexpr unsigned kNonBlocking = 1;
  cuda::DeviceHandle handle = 0;
  cuda::Context context = nullptr;
  driver().deviceGet({}, &handle, 0);
  driver().primaryContextRetain({}, &context, handle);
  driver().contextPush({}, context);
  cuda::Call<Stream *, unsigned>(driver().library,
                                 "cuStreamCreate")({}, &stream, kNonBlocking);
  driver().contextPop({}, &context);
  driver().primaryContextRelease({}, handle);
}

CudaStream::~CudaStream() {
  cuda::Call<Stream>(driver().library, "cuStreamDestroy_v2").unchecked(stream);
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
