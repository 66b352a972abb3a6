// The fixture of the tests that go through the C API, as an engine does.

#ifndef TOPK_TEST_DEVICE_SERVINGTEST_H
#define TOPK_TEST_DEVICE_SERVINGTEST_H

#include "DeviceTest.h"
#include "NamedArguments.h"
#include "topk/topk.hpp"

namespace topk::test {

/// Its trials live on the fixture's device. The runtime reaches them as memory
/// of the same primary context, or as host memory.
class ServingTest : public DeviceTest {
protected:
  Runtime makeRuntime(topk_runtime_config config = {}) const {
    config.device = isGpu() ? "cuda" : isCpu() ? "cpu" : "emulator";
    config.cache_bytes = config.cache_dir ? 0 : -1;
    return Runtime(config);
  }

  static topk_select_args argsOf(const Trial &trial) {
    const SelectArguments &ours = trial.deviceArguments();
    return {.scores = toCMatrix(ours.scores),
            .starts = toCMatrix(ours.starts),
            .limits = toCMatrix(ours.limits),
            .indices = toCMatrix(ours.indices),
            .values = toCMatrix(ours.values),
            .counts = toCMatrix(ours.counts),
            .kth = toCMatrix(ours.kth),
            .trace = toCMatrix(ours.trace),
            .has_pad_index = ours.padIndex != -1,
            .pad_index = ours.padIndex != -1 ? ours.padIndex : 0,
            .ks = toCMatrix(ours.ks),
            .offsets = toCMatrix(ours.offsets),
            .table = toCMatrix(ours.table),
            .table_rows = toCMatrix(ours.tableRows),
            .table_starts = toCMatrix(ours.tableStarts),
            .tails = toCMatrix(ours.tails),
            .raw_indices = toCMatrix(ours.rawIndices),
            .masked = toCMatrix(ours.masked)};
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
