// Lets a test that names a GPU's plan run on a CPU too.

#ifndef TOPK_TEST_SUPPORT_PLANS_H
#define TOPK_TEST_SUPPORT_PLANS_H

#include "topk/Support/Schedule.h"

namespace topk::test {

/// The threads of a CPU under test, however many cores there are.
inline constexpr int kCpuThreads = 4;

/// It keeps the method and the capacities. The blocks that shared a row become
/// threads that do.
constexpr Schedule forCpu(Schedule schedule) {
  schedule.grid |= schedule.cluster;
  schedule.threads = schedule.rowsPerBlock = schedule.residentBlocks = 1;
  schedule.cluster = schedule.registers = false;
  schedule.cpu = true;
  return schedule;
}

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_PLANS_H
