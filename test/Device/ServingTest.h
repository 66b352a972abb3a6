// The fixture of the tests that go through the C API, as an engine does.

#ifndef TOPK_TEST_DEVICE_SERVINGTEST_H
#define TOPK_TEST_DEVICE_SERVINGTEST_H

#include "DeviceTest.h"
#include "topk/topk.hpp"

namespace topk::test {

/// Its trials live on the fixture's device. The runtime reaches them as memory
/// of the same primary context, or as host memory.
class ServingTest : public DeviceTest {
protected:
  Runtime makeRuntime(topk_runtime_config config = {}) const {
    config.device = isGpu() ? "cuda" : "emulator";
    config.cache_bytes = config.cache_dir ? 0 : -1;
    return Runtime(config);
  }

  static topk_matrix toC(const MatrixRef &matrix) {
    return {matrix.data, matrix.rows, matrix.columns, matrix.rowStride,
            matrix.columnStride};
  }

  static topk_select_args argsOf(const Trial &trial) {
    const SelectArguments &ours = trial.deviceArguments();
    return {.scores = toC(ours.scores),
            .starts = toC(ours.starts),
            .limits = toC(ours.limits),
            .indices = toC(ours.indices),
            .values = toC(ours.values),
            .counts = toC(ours.counts),
            .kth = toC(ours.kth),
            .trace = toC(ours.trace),
            .has_pad_index = ours.padIndex != -1,
            .pad_index = ours.padIndex != -1 ? ours.padIndex : 0,
            .ks = toC(ours.ks),
            .offsets = toC(ours.offsets),
            .table = toC(ours.table),
            .table_rows = toC(ours.tableRows),
            .table_starts = toC(ours.tableStarts),
            .tails = toC(ours.tails),
            .raw_indices = toC(ours.rawIndices),
            .masked = toC(ours.masked)};
  }

  static testing::AssertionResult run(const Selection &selection, Trial &trial,
                                      Stream stream = nullptr) {
    trial.poisonOutputs();
    selection.launch(argsOf(trial), stream);
    return isExact(trial.findFault(stream));
  }
};

} // namespace topk::test

#endif // TOPK_TEST_DEVICE_SERVINGTEST_H
