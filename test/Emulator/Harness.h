// Runs small kernels, written as LLVM IR, on the emulator.

#ifndef TOPK_TEST_EMULATOR_HARNESS_H
#define TOPK_TEST_EMULATOR_HARNESS_H

#include "topk/Emulator/Emulator.h"

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

namespace topk::test {

using Words = std::vector<int32_t>;

/// A kernel named `test`, which takes the matrices `%input` and `%output`.
struct TestKernel {
  /// It can use:
  /// - `%tid`, `%lane`, `%rank`, `%block`, and the grid-wide `%id`;
  /// - `%first`, which holds in thread 0 of a block, and `%leader`, in block 0
  ///   of a cluster;
  /// - `%in` and `%out`, the matrices' data;
  /// - `%array`, 4096 shared bytes, and `%slot`, the thread's i32 in it;
  /// - the label `%exit`, at which the thread returns.
  ///
  /// If it defines `%result`, that i32 goes to `%out[%id]`. An instruction that
  /// ends in `; line N` comes from line N of test.cpp.
  std::string body;
  std::string globals;
  /// Further parameters, each with a comma in front.
  std::string parameters;
  int threads = 32;
  int clusterSize = 1;
  int rows = 1;
  int sharedBytes = 4096;
  bool dependentLaunch = false;
  /// Whether a row's `clusterSize` blocks are those of a cooperative launch.
  bool grid = false;

  Binary binary() const;
  int gridThreads() const { return rows * clusterSize * threads; }
};

std::unique_ptr<Device> createDevice(bool check = true, uint64_t seed = 0);

/// A matrix of one row.
MatrixArgument rowOf(Words &words, bool writable);

void launch(Device &device, const TestKernel &kernel,
            const std::vector<Argument> &arguments);

/// Returns the output of one run, which has a word for each thread.
Words runOn(Device &device, const TestKernel &kernel, Words input = {});

/// Returns the output, which must not depend on the seed or the checks.
Words run(const TestKernel &kernel, const Words &input = {});

/// Returns the message of the error that `action` throws, or "" if none.
std::string errorOf(const std::function<void()> &action);

/// Expects a report that holds all of `parts`, under each of several seeds.
void expectReport(const TestKernel &kernel,
                  const std::vector<std::string> &parts,
                  const Words &input = {});

/// Returns `{f(0), ..., f(count - 1)}`.
Words tabulate(int count, const std::function<int32_t(int)> &f);

/// Returns IR that runs `body` only where the i1 `condition` holds.
std::string when(const std::string &condition, const std::string &body);

// Instructions that most tests need.

inline const std::string kWarpBarrier =
    "call void @llvm.nvvm.bar.warp.sync(i32 -1)\n";
inline const std::string kBlockBarrier =
    "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
inline const std::string kArrive =
    "call void @llvm.nvvm.barrier.cluster.arrive()\n";
inline const std::string kRelaxedArrive =
    "call void @llvm.nvvm.barrier.cluster.arrive.relaxed()\n";
inline const std::string kWait =
    "call void @llvm.nvvm.barrier.cluster.wait()\n";
inline const std::string kClusterBarrier = kArrive + kWait;
inline const std::string kReleaseFence =
    "fence syncscope(\"device\") release\n";

/// Gives one of those instructions a source line.
std::string atLine(int line, const std::string &instruction);

/// Returns IR that defines `name` as `pointer` in the block of the given rank.
std::string mapToBlock(const std::string &name, const std::string &pointer,
                       const std::string &rank);

/// Returns IR, on line 9, that loads the global `word` in the given atomic
/// order until its top bit differs from that of `old`.
std::string spinUntilFlipped(const std::string &word, const std::string &old,
                             const std::string &order);

} // namespace topk::test

#endif // TOPK_TEST_EMULATOR_HARNESS_H
