#include "Check/MatrixBounds.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <utility>

namespace topk::emulator {

std::optional<MatrixBounds> MatrixBounds::of(const MatrixArgument &argument) {
  const MatrixRef &matrix = argument.matrix;
  MatrixBounds bounds;
  if (matrix.rows <= 0 || matrix.columns <= 0)
    return bounds;
  if (argument.elementBytes <= 0)
    return std::nullopt;

  bounds.base = reinterpret_cast<uintptr_t>(matrix.data);
  bounds.span = bounds.runBytes = argument.elementBytes;
  llvm::SmallVector<Axis, 2> axes;
  for (auto [count, stride] : {std::pair(matrix.rows, matrix.rowStride),
                               {matrix.columns, matrix.columnStride}}) {
    if (count == 1 || stride == 0)
      continue;
    Axis axis = {
        static_cast<uint64_t>(count),
        llvm::SaturatingMultiply(llvm::AbsoluteValue(stride), bounds.runBytes)};
    uint64_t extent = llvm::SaturatingMultiply(axis.count - 1, axis.stride);
    bounds.span = llvm::SaturatingAdd(bounds.span, extent);
    if (stride < 0)
      bounds.base -= extent;
    axes.push_back(axis);
  }
  if (bounds.span > INT64_MAX)
    return std::nullopt;

  std::ranges::sort(axes, {}, &Axis::stride);
  for (Axis axis : axes) {
    // An axis that leaves no gaps only lengthens the run.
    if (bounds.outer.count == 1 && axis.stride <= bounds.runBytes)
      bounds.runBytes += (axis.count - 1) * axis.stride;
    else
      bounds.inner = std::exchange(bounds.outer, axis);
  }
  return bounds;
}

/// The bytes from `offset` to the end of a run that holds it, or 0 if none
/// does.
uint64_t MatrixBounds::bytesFrom(uint64_t offset) const {
  uint64_t lineBytes = (inner.count - 1) * inner.stride + runBytes;
  // More than one line can hold the offset only if the lines interleave.
  for (uint64_t line = std::min(offset / outer.stride + 1, outer.count);
       line-- != 0;) {
    uint64_t inLine = offset - line * outer.stride;
    if (inLine >= lineBytes)
      break;
    uint64_t run = std::min(inLine / inner.stride, inner.count - 1);
    uint64_t inRun = inLine - run * inner.stride;
    if (inRun < runBytes)
      return runBytes - inRun;
  }
  return 0;
}

bool MatrixBounds::contains(uintptr_t address, uint64_t bytes) const {
  uint64_t offset = address - base;
  if (offset >= span || bytes > span - offset)
    return false;
  for (uint64_t end = offset + bytes; offset < end;) {
    uint64_t covered = bytesFrom(offset);
    if (covered == 0)
      return false;
    offset += covered;
  }
  return true;
}

} // namespace topk::emulator
