// A launch's scratch memory, laid out as KernelABI.h describes.

#ifndef TOPK_RUNTIME_WORKSPACE_H
#define TOPK_RUNTIME_WORKSPACE_H

#include "topk/Support/Device.h"

#include <algorithm>
#include <functional>

namespace topk {

/// Gives device memory of at least the size asked for, with any alignment and
/// any contents, which stays the launch's until its kernel ends. It may throw.
using GetWorkspace = std::function<void *(size_t bytes)>;

class WorkspaceLayout {
public:
  /// `entries` is the most that a sorted sink may hold.
  WorkspaceLayout(const WorkspaceSize &size, int32_t rows, int32_t entries)
      : rows(rows) {
    constexpr int64_t kGroup = WorkspaceSize::kSlotGroup;
    // A row of the workspace is a row of a matrix, whose columns are an int32.
    if (int64_t room = int64_t{INT32_MAX} * kWordBytes - size.bytes;
        size.slotBytes != 0)
      slots = static_cast<int32_t>(
          std::min(entries + kGroup - 1, room / size.slotBytes) / kGroup *
          kGroup);
    columns = static_cast<int32_t>(size.bytesFor(slots) / kWordBytes);
  }

  /// This leaves room to align the start.
  size_t bytes() const {
    return columns == 0
               ? 0
               : static_cast<size_t>(rows) * columns * kWordBytes + kAlignment;
  }

  /// The kernel's two arguments, for that many bytes at `memory`.
  std::array<Argument, 2> arguments(void *memory) const {
    size_t gap = -reinterpret_cast<uintptr_t>(memory) % kAlignment;
    return {MatrixArgument{denseMatrix(static_cast<std::byte *>(memory) + gap,
                                       rows, columns),
                           kWordBytes,
                           /*writable=*/true, /*scratch=*/true},
            slots};
  }

private:
  static constexpr int kWordBytes = 4;
  static constexpr size_t kAlignment = WorkspaceSize::kAlignment;

  int32_t rows, columns = 0, slots = 0;
};

} // namespace topk

#endif // TOPK_RUNTIME_WORKSPACE_H
