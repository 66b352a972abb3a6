// Controls and observes a stand-in for libcuda.so.1 that runs no kernel.

#ifndef TOPK_TEST_RUNTIME_MOCKDRIVER_H
#define TOPK_TEST_RUNTIME_MOCKDRIVER_H

#include "Driver.h"

#include <map>
#include <string>
#include <vector>

namespace topk::test {

struct MockDriver {
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  int version = 12070;
  /// The status that each of these functions returns in place of success.
  std::map<std::string, int> failures;

  /// Context references, pushed contexts, modules and allocations still held.
  int held = 0;
  cuda::LaunchConfig launch{};
  std::vector<cuda::LaunchAttribute> launchAttributes;
};

MockDriver &mockDriver();

} // namespace topk::test

#endif // TOPK_TEST_RUNTIME_MOCKDRIVER_H
