// Which bytes belong to a strided matrix.

#ifndef TOPK_LIB_EMULATOR_CHECK_MATRIXBOUNDS_H
#define TOPK_LIB_EMULATOR_CHECK_MATRIXBOUNDS_H

#include "topk/Support/Device.h"

#include <cstdint>
#include <optional>

namespace topk::emulator {

/// Strides may be negative, zero or overlapping.
class MatrixBounds {
public:
  /// Holds nothing.
  MatrixBounds() = default;

  /// Fails if the matrix could not exist: if its elements have no size, or if
  /// its offsets overflow.
  static std::optional<MatrixBounds> of(const MatrixArgument &argument);

  /// Whether each of the bytes lies in an element.
  bool contains(uintptr_t address, uint64_t bytes) const;

private:
  struct Axis {
    uint64_t count = 1;
    /// In bytes, and never 0.
    uint64_t stride = 1;
  };

  uint64_t bytesFrom(uint64_t offset) const;

  /// The lowest address, and the distance to the end of the highest element.
  uintptr_t base = 0;
  uint64_t span = 0;
  /// The matrix is a grid of runs of this many bytes. `inner` has the shorter
  /// stride, unless it has one element.
  uint64_t runBytes = 0;
  Axis inner, outer;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_CHECK_MATRIXBOUNDS_H
