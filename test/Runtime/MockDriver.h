// Controls and observes a stand-in for libcuda.so.1 that runs no kernel.

#ifndef TOPK_TEST_RUNTIME_MOCKDRIVER_H
#define TOPK_TEST_RUNTIME_MOCKDRIVER_H

#include "Driver.h"

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace topk::test {

/// A context's handle points at one of these, and a stream's at the next.
struct MockContext {
  unsigned long long id;
  cuda::DeviceHandle device = 0;
  /// If it is not 0, the status of a query of any of its streams.
  int fault = 0;
  /// If it is not 0, this is a green context, which holds clusters of this
  /// size.
  int greenClusterSize = 0;
};

struct MockStream {
  MockContext *context;
  bool capturing = false;
};

/// A module's handle points at this, and so does its function's.
struct MockModule {
  unsigned long long context;
  std::string code;
};

/// Threads may share the driver, as long as none changes this.
struct MockDriver {
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  int version = 12070;
  int devices = 1;
  /// The status that each of these functions returns in place of success.
  std::map<std::string, int> failures;
  /// The status of every wait that follows a launch.
  int fault = 0;
  /// If it is set, it runs within each load of a module.
  std::function<void()> duringLoad;
  std::array<MockContext, 2> primary = {{{1, 0}, {2, 1}}};
};

/// What belongs to one thread. It takes no lock, which would hide races.
struct MockThread {
  std::vector<MockContext *> contexts;
  cuda::CaptureMode captureMode = cuda::CaptureMode::Global;
  /// Whether calls that a capture forbids fail, unless the mode is relaxed.
  bool besideCapture = false;

  int launches = 0, pushes = 0, waits = 0;
  /// Calls of operator new, unless a sanitizer has replaced it too.
  int allocations = 0;
  /// The latest launch.
  cuda::LaunchConfig launch{};
  std::array<cuda::LaunchAttribute, 2> launchAttributes{};
  const MockModule *launched = nullptr;
  const MockContext *launchedIn = nullptr;
  /// The first four bytes of its first parameter.
  int32_t firstWord = 0;
};

MockDriver &mockDriver();
MockThread &mockThread();

/// Context references, pushed contexts, modules and the like that are held.
std::atomic<int> &mockResources();

} // namespace topk::test

#endif // TOPK_TEST_RUNTIME_MOCKDRIVER_H
