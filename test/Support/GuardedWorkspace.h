// A launch's workspace, full of junk and between guard bands.

#ifndef TOPK_TEST_SUPPORT_GUARDEDWORKSPACE_H
#define TOPK_TEST_SUPPORT_GUARDEDWORKSPACE_H

#include "DeviceBuffer.h"
#include "Workspace.h"

#include <optional>
#include <string>

namespace topk::test {

class GuardedWorkspace {
public:
  explicit GuardedWorkspace(Device &device) : device(&device) {}

  /// For `Dispatcher::launch`. The memory has no alignment. While the size
  /// stays the same, a launch finds there what the one before it left.
  GetWorkspace provider();

  /// Describes a write to the guard bands. The launches must have ended.
  std::optional<std::string> findDamage() const;

private:
  Device *device;
  size_t bytes = 0;
  std::optional<DeviceBuffer> buffer;
};

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_GUARDEDWORKSPACE_H
