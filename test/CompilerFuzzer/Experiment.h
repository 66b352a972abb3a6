// A program, its schedule and its launches, all of which follow from one seed.

#ifndef TOPK_TEST_COMPILERFUZZER_EXPERIMENT_H
#define TOPK_TEST_COMPILERFUZZER_EXPERIMENT_H

#include "Program.h"
#include "topk/Compiler/Compiler.h"
#include "topk/Support/Device.h"
#include "topk/Support/MethodSpellings.h"
#include "topk/Support/Spelling.h"

namespace topk::fuzz {

struct Run {
  /// Decides the arguments: their shapes, layouts and contents.
  uint32_t seed;
  int32_t rows;
  /// Of most inputs.
  int32_t columns;
  int32_t capacityCap;
  int clusterSize;
  /// The entries that a long sort has room for in the workspace.
  int32_t slots;
};

struct Experiment {
  uint32_t seed;
  Program program;
  Target target;
  Schedule schedule;
  std::vector<Run> runs;
  /// Whether to compile it to PTX too, if the device takes something else.
  bool alsoPtx;
};

Experiment drawExperiment(uint32_t seed);

/// Changes what a device with these limits could not run.
void adapt(Experiment &experiment, const DeviceLimits &limits);

std::ostream &operator<<(std::ostream &stream, const Experiment &experiment);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_EXPERIMENT_H
