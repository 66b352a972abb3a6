// The fixture of the tests that use the C API on the mock driver.

#ifndef TOPK_TEST_RUNTIME_MOCKTEST_H
#define TOPK_TEST_RUNTIME_MOCKTEST_H

#include "MockDriver.h"
#include "Support/Statuses.h"
#include "Support/TemporaryFolder.h"
#include "topk/topk.hpp"

#include <gmock/gmock.h>

namespace topk::test {

class MockTest : public testing::Test {
protected:
  void SetUp() override {
    mock = {};
    thread = {};
  }
  void TearDown() override {
    EXPECT_EQ(mockResources(), 0) << "a resource leaked";
    EXPECT_EQ(thread.captureMode, cuda::CaptureMode::Global);
  }

  /// All tests share a cache by default, so that few kernels are compiled.
  static Runtime makeRuntime(topk_runtime_config config = {}) {
    static const TemporaryFolder shared;
    if (!config.cache_dir)
      config.cache_dir = shared.path.c_str();
    return Runtime(config);
  }

  /// No kernel runs, so the addresses need only be aligned and far apart.
  static topk_select_args argsFor(int64_t rows = 2, int64_t columns = 100,
                                  int64_t k = 8) {
    return {.size = sizeof(topk_select_args),
            .scores =
                topk_dense(reinterpret_cast<void *>(1ULL << 40), rows, columns),
            .indices =
                topk_dense(reinterpret_cast<void *>(1ULL << 42), rows, k)};
  }

  MockDriver &mock = mockDriver();
  MockThread &thread = mockThread();
};

} // namespace topk::test

#endif // TOPK_TEST_RUNTIME_MOCKTEST_H
