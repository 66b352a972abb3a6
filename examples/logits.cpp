// The best tokens of each sequence, with their logits, as a sampler wants them:
// sorted by value and then by token, with int64 indices. The rows are padded
// beyond the true vocabulary, and the padding must not be selected.
//
//   logits [cuda|cpu|emulator]

#include <topk/topk.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#ifdef WITH_CUDA
#include <cuda_runtime.h>
#endif

constexpr int64_t kBatch = 2;
constexpr int64_t kVocabulary = 50257;
constexpr int64_t kPaddedVocabulary = 50304;
constexpr int64_t kK = 5;

/// Returns memory that both the host and the device can reach.
template <typename T>
static std::shared_ptr<T> allocate(bool onGpu, int64_t count) {
  if (!onGpu)
    return {new T[count], std::default_delete<T[]>()};
#ifdef WITH_CUDA
  T *memory = nullptr;
  if (cudaMallocManaged(&memory, count * sizeof(T)) == cudaSuccess)
    return {memory, cudaFree};
#endif
  throw std::runtime_error("cannot allocate on a GPU; try `logits cpu`");
}

static bool matchesASort(const float *row, const int64_t *tokens) {
  std::vector<int64_t> sorted(kVocabulary);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::sort(sorted.begin(), sorted.end(), [&](int64_t a, int64_t b) {
    return row[a] != row[b] ? row[a] > row[b] : a < b;
  });
  return std::equal(tokens, tokens + kK, sorted.begin());
}

static void run(const std::string &device) {
  // At start-up: describe the selection, and load its kernels.
  topk_runtime_config config{};
  config.device = device.c_str();
  topk::Runtime runtime(config);

  topk_select_options options{};
  options.order = TOPK_ORDER_VALUE;
  options.index_type = TOPK_TYPE_I64;
  options.values = 1;
  topk::Selection selection(runtime, options);

  topk_shapes shapes{};
  shapes.max_rows = kBatch;
  shapes.min_columns = shapes.max_columns = kVocabulary;
  shapes.min_k = shapes.max_k = kK;
  selection.prepare(shapes);
  runtime.freeze();

  // Random numbers stand in for a model. Its padding holds junk.
  bool onGpu = device.compare(0, 4, "cuda") == 0;
  auto logits = allocate<float>(onGpu, kBatch * kPaddedVocabulary);
  auto tokens = allocate<int64_t>(onGpu, kBatch * kK);
  auto values = allocate<float>(onGpu, kBatch * kK);
  std::mt19937 random;
  std::normal_distribution<float> normal;
  for (int64_t at = 0; at < kBatch * kPaddedVocabulary; ++at)
    logits.get()[at] =
        at % kPaddedVocabulary < kVocabulary ? normal(random) : 1e9F;

  // For each step: one launch. The row stride steps over the padding.
  topk_select_args args{};
  args.scores = topk_dense(logits.get(), kBatch, kVocabulary);
  args.scores.row_stride = kPaddedVocabulary;
  args.indices = topk_dense(tokens.get(), kBatch, kK);
  args.values = topk_dense(values.get(), kBatch, kK);
  selection.launch(args);
#ifdef WITH_CUDA
  if (onGpu && cudaDeviceSynchronize() != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
#endif

  for (int64_t row = 0; row < kBatch; ++row) {
    for (int64_t at = row * kK; at < (row + 1) * kK; ++at)
      std::printf("%6ld: %.3f", long{tokens.get()[at]}, values.get()[at]);
    std::puts("");
    if (!matchesASort(logits.get() + row * kPaddedVocabulary,
                      tokens.get() + row * kK))
      throw std::runtime_error("the tokens differ from a sort's");
  }
  std::puts("every row matches a sort");
}

int main(int argc, char **argv) {
  try {
    run(argc > 1 ? argv[1] : "cuda");
    return EXIT_SUCCESS;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "logits: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
