// What a selection's neighbours on a GPU do, for the tests of concurrency.

#ifndef TOPK_TEST_DEVICE_CUDAHELPERS_H
#define TOPK_TEST_DEVICE_CUDAHELPERS_H

#include "topk/Support/Device.h"

#include <chrono>
#include <memory>

namespace topk::test {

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
