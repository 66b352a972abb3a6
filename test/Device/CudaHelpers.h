// What a selection's neighbours on a GPU do, for the tests of concurrency.

#ifndef TOPK_TEST_DEVICE_CUDAHELPERS_H
#define TOPK_TEST_DEVICE_CUDAHELPERS_H

#include "Driver.h"

#include <chrono>
#include <functional>
#include <memory>

namespace topk::test {

/// Calls a function that the runtime has no use for, and throws if it fails.
template <typename... Parameters>
void callDriver(const char *name, Parameters... arguments) {
  cuda::Call<Parameters...>(cuda::driver().library, name)({}, arguments...);
}

int64_t freeGpuBytes();

/// A stream of GPU 0 that does not wait for the default one. A device must hold
/// that GPU open for as long as the stream lives.
class CudaStream {
public:
  CudaStream();
  CudaStream(const CudaStream &) = delete;
  CudaStream &operator=(const CudaStream &) = delete;
  ~CudaStream();

  operator Stream() const { return stream; }

private:
  Stream stream = nullptr;
};

/// What `enqueue` puts on a stream of GPU 0, captured in the strictest mode.
class CudaGraph {
public:
  CudaGraph(Stream stream, const std::function<void()> &enqueue);
  CudaGraph(const CudaGraph &) = delete;
  CudaGraph &operator=(const CudaGraph &) = delete;
  ~CudaGraph();

  void launch(Stream stream) const;

private:
  void *executable = nullptr;
};

/// A kernel that lets its dependents start, waits, and only then copies.
class SlowCopy {
public:
  explicit SlowCopy(Device &device);

  /// Each of the blocks copies all the bytes, which are a multiple of four.
  void launch(Stream stream, int32_t blocks, std::chrono::nanoseconds delay,
              void *to = nullptr, const void *from = nullptr,
              int64_t bytes = 0);

private:
  std::unique_ptr<LoadedKernel> kernel;
};

} // namespace topk::test

#endif // TOPK_TEST_DEVICE_CUDAHELPERS_H
