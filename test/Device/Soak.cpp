// A million launches through the C API, every one of them checked.

#include "CudaHelpers.h"
#include "ServingTest.h"
#include "topk/Reference/Oracle.h"

#include <cstring>
#include <future>
#include <iostream>
#include <malloc.h>

using namespace topk;
using namespace topk::test;

constexpr int32_t kSoakColumns = 131072;

namespace {

/// One thread's stream of launches, each with a result of its own.
class Client {
public:
  static constexpr int32_t kRows = 2, kK = 16, kBatch = 1000;
  static constexpr std::array kWidths = {300, 9000, kSoakColumns};

  Client(Device &device, Random &random)
      : device(device), scores(draw(random)),
        onDevice(device, std::as_bytes(std::span(scores))),
        lengths(drawLengths(random)),
        lengthsOnDevice(device, std::as_bytes(std::span(lengths))),
        results(device, sizeof(Result) * kBatch) {
    for (size_t variant = 0; variant < kVariants; ++variant) {
      SelectArguments host{.scores = {scores.data(), 0, 1, kRows,
                                      kWidths[variant % kWidths.size()]},
                           .limits =
                               denseMatrix(&lengths[variant * kRows], kRows, 1),
                           .indices = denseMatrix(nullptr, kRows, kK)};
      Result &result = expected[variant];
      result.fill(-1);
      for (int32_t row = 0; row < kRows; ++row)
        std::ranges::transform(
            reference::selectRow({.order = Order::Index}, host, row).entries,
            &result[row * kK], &reference::Entry::index);
    }
  }

  /// Returns how many results were wrong.
  int serve(const Selection &selection, int batches) {
    int wrong = 0;
    std::vector<Result> found(kBatch);
    for (int batch = 0; batch < batches; ++batch, first += kBatch) {
      std::memset(found.data(), 0x7B, sizeof(Result) * kBatch);
      device.upload(results.data(), found.data(), sizeof(Result) * kBatch);
      for (size_t at = 0; at < kBatch; ++at) {
        size_t variant = (first + at) % kVariants;
        selection.launch(
            {.scores = {onDevice.data(), kRows,
                        kWidths[variant % kWidths.size()], 0, 1},
             .limits = topk_dense(lengthsOnDevice.data() +
                                      variant * kRows * sizeof(int32_t),
                                  kRows, 1),
             .indices =
                 topk_dense(results.data() + at * sizeof(Result), kRows, kK)},
            stream);
      }
      device.synchronize(stream);
      device.download(found.data(), results.data(), sizeof(Result) * kBatch);
      for (size_t at = 0; at < kBatch; ++at)
        wrong += found[at] != expected[(first + at) % kVariants];
    }
    return wrong;
  }

private:
  static constexpr size_t kVariants = 61;
  using Result = std::array<int32_t, size_t{kRows} * kK>;

  static std::vector<float> draw(Random &random) {
    std::vector<float> row(kSoakColumns);
    std::normal_distribution<float> normal;
    std::ranges::generate(row, [&] { return normal(random); });
    return row;
  }

  /// Their logarithms are uniform, so windows of every scale occur.
  static std::vector<int32_t> drawLengths(Random &random) {
    std::vector<int32_t> all(kVariants * kRows);
    std::ranges::generate(all, [&] { return random() % (2 << random() % 18); });
    return all;
  }

  Device &device;
  CudaStream stream;
  std::vector<float> scores;
  DeviceBuffer onDevice;
  std::vector<int32_t> lengths;
  DeviceBuffer lengthsOnDevice;
  DeviceBuffer results;
  std::array<Result, kVariants> expected;
  size_t first = 0;
};

class Soak : public ServingTest {};

TEST_P(Soak, AMillionLaunchesFromFourThreads) {
  Runtime runtime = makeRuntime();
  Selection selection(runtime, {.order = TOPK_ORDER_INDEX, .windows = 1});
  for (int32_t columns : Client::kWidths)
    selection.prepare({0, Client::kRows, Client::kRows, columns, columns,
                       Client::kK, Client::kK});
  std::deque<Client> clients;
  for (int client = 0; client < 4; ++client)
    clients.emplace_back(*device, random);

  auto serve = [&](int batches) {
    std::vector<std::future<int>> threads;
    threads.reserve(clients.size());
    for (Client &client : clients)
      threads.push_back(std::async(std::launch::async, &Client::serve, &client,
                                   std::cref(selection), batches));
    for (std::future<int> &thread : threads)
      EXPECT_EQ(thread.get(), 0) << "results were wrong";
  };
  auto hostBytes = [] {
    struct mallinfo2 heap = mallinfo2();
    return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
  };
  serve(10);
  topk_counters warm = runtime.counters();
  int64_t host = hostBytes();
  int64_t free = freeGpuBytes();

  serve(250);
  int64_t hostGrowth = hostBytes() - host;
  int64_t deviceGrowth = free - freeGpuBytes();
  std::cout << "growth in bytes: host " << hostGrowth << ", device "
            << deviceGrowth << '\n';
  EXPECT_EQ(runtime.counters().launches - warm.launches, 1000000U);
  EXPECT_EQ(runtime.counters().compiles, warm.compiles);
  // The driver keeps a little for each new thread. A leak of the smallest block
  // in one launch of 400 would exceed this bound.
  EXPECT_LT(hostGrowth, 64 * 1024);
  EXPECT_LE(deviceGrowth, 0);
}

TOPK_RUN_ON(Soak, nativeGpu());

} // namespace
