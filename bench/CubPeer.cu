// CUB's DeviceTopK behind a C function, for cub_peer.py to compile and call.

#include <cub/device/device_topk.cuh>
#include <cuda/iterator>
#include <cuda/stream>
#include <cuda_bf16.h>

namespace {

/// Returns an error's message, or null. With null `storage` this launches
/// nothing, and sets `bytes` to the size that the storage must have.
template <typename Score>
const char *selectLargest(void *storage, size_t *bytes, const void *scores,
                          void *values, int *indices, int columns, int k,
                          cudaStream_t stream) {
  namespace execution = cuda::execution;
  // DeviceTopK compiles only for a caller who accepts any ties and any order.
  auto requirements = execution::require(execution::determinism::not_guaranteed,
                                         execution::output_ordering::unsorted);
  cudaError_t error = cub::DeviceTopK::MaxPairs(
      storage, *bytes, static_cast<const Score *>(scores),
      static_cast<Score *>(values), cuda::counting_iterator<int>(0), indices,
      columns, k,
      cuda::std::execution::env{cuda::stream_ref{stream}, requirements});
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

} // namespace

extern "C" const char *topk_bench_cub(void *storage, size_t *bytes,
                                      bool isBfloat16, const void *scores,
                                      void *values, int *indices, int columns,
                                      int k, cudaStream_t stream) {
  auto select =
      isBfloat16 ? selectLargest<__nv_bfloat16> : selectLargest<float>;
  return select(storage, bytes, scores, values, indices, columns, k, stream);
}
