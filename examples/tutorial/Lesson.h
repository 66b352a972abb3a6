// What the lessons share: a device to run on, matrices, and a `main`.
//
//   LESSON [emulator|cpu|cuda]   runs it; by default on a GPU, or else emulated
//   LESSON save                  prints its program as a .mlir file

#ifndef TOPK_EXAMPLES_TUTORIAL_LESSON_H
#define TOPK_EXAMPLES_TUTORIAL_LESSON_H

#include <topk/DSL/DSL.h>
#include <topk/topk.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <span>

#ifdef WITH_CUDA
#include <cuda_runtime.h>
#endif

namespace lesson {

inline void expect(bool holds, const char *otherwise) {
  if (!holds)
    throw std::runtime_error(otherwise);
}

/// Checks that `indices` are those that a stable sort of `scores` puts highest.
inline void expectTop(std::span<const int32_t> indices,
                      std::span<const float> scores) {
  std::vector<int32_t> sorted(scores.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {},
                    [&](int32_t i) { return std::pair(-scores[i], i); });
  sorted.resize(indices.size());
  expect(std::ranges::is_permutation(indices, sorted),
         "the indices differ from a sort's");
}

/// A matrix of float or int32_t that both the host and the device can reach.
template <typename T>
class Array {
public:
  Array(bool onGpu, int rows, int columns) : rows(rows), columns(columns) {
    if (!onGpu)
      memory = std::make_shared<T[]>(rows * columns);
#ifdef WITH_CUDA
    else if (T *managed = nullptr;
             !cudaMallocManaged(&managed, rows * columns * sizeof(T)))
      memory.reset(managed, cudaFree);
#endif
    expect(memory != nullptr, "cannot allocate on a GPU; try `emulator`");
  }

  std::span<T> operator[](int row) const {
    return {memory.get() + row * columns, static_cast<size_t>(columns)};
  }

  /// This matrix, as the argument of that name.
  topk_argument as(const char *name) const {
    return topk_matrix_argument(
        name, std::is_integral_v<T> ? TOPK_TYPE_I32 : TOPK_TYPE_F32,
        topk_dense(memory.get(), rows, columns));
  }

private:
  int rows, columns;
  std::shared_ptr<T[]> memory;
};

/// A program, loaded on a device.
class Bench {
public:
  Bench(const topk::dsl::Program &program, const std::string &device)
      : onGpu(device.starts_with("cuda")), runtime(configFor(device)),
        kernel(topk::Kernel::load(runtime, topk::dsl::save(program))) {}

  template <typename T>
  Array<T> array(int rows, int columns) const {
    return {onGpu, rows, columns};
  }

  Array<float> randomScores(int rows, int columns) {
    Array<float> scores = array<float>(rows, columns);
    std::normal_distribution<float> normal;
    for (int row = 0; row < rows; ++row)
      for (float &score : scores[row])
        score = normal(random);
    return scores;
  }

  /// Launches the program and waits for it. The first launch of a shape picks a
  /// schedule and compiles. The emulator also checks every access.
  void run(std::initializer_list<topk_argument> arguments) const {
    kernel.launch(arguments);
#ifdef WITH_CUDA
    expect(!onGpu || !cudaDeviceSynchronize(), "the kernel failed");
#endif
  }

private:
  static topk_runtime_config configFor(const std::string &device) {
    topk_runtime_config config{};
    config.device = device.c_str();
    return config;
  }

  bool onGpu;
  topk::Runtime runtime;
  topk::Kernel kernel;
  std::mt19937 random;
};

inline const char *defaultDevice() {
#ifdef WITH_CUDA
  if (int gpus = 0; !cudaGetDeviceCount(&gpus) && gpus > 0)
    return "cuda";
#endif
  return "emulator";
}

inline int main(int argc, char **argv, const char *name, void (*body)(),
                void (*check)(Bench &)) try {
  topk::dsl::Program program{name, body};
  std::string device = argc > 1 ? argv[1] : defaultDevice();
  if (device == "save")
    return std::fputs(topk::dsl::save(program).c_str(), stdout) < 0 ||
           std::fflush(stdout);
  Bench bench(program, device);
  check(bench);
  std::printf("%s is right on %s\n", name, device.c_str());
  return EXIT_SUCCESS;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s: %s\n", name, error.what());
  return EXIT_FAILURE;
}

} // namespace lesson

#endif // TOPK_EXAMPLES_TUTORIAL_LESSON_H
