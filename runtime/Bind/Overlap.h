// Tells whether two matrices share memory.

#ifndef TOPK_RUNTIME_OVERLAP_H
#define TOPK_RUNTIME_OVERLAP_H

#include "topk/Support/KernelABI.h"

#include <algorithm>
#include <cstdint>

namespace topk {

constexpr uint64_t magnitude(int64_t value) {
  auto bits = static_cast<uint64_t>(value);
  return value < 0 ? -bits : bits;
}

/// The bytes that a matrix covers, with each row taken as one run.
class Footprint {
public:
  Footprint() = default;
  /// The matrix is not empty, and its offsets fit 64 bits.
  Footprint(const MatrixRef &matrix, int elementBytes) {
    int64_t down = matrix.rowStride * (matrix.rows - 1) * elementBytes;
    int64_t across = matrix.columnStride * (matrix.columns - 1) * elementBytes;
    begin = reinterpret_cast<uintptr_t>(matrix.data) +
            std::min<int64_t>(down, 0) + std::min<int64_t>(across, 0);
    run = magnitude(across) + elementBytes;
    end = begin + magnitude(down) + run;
    period = down == 0 ? 0 : magnitude(matrix.rowStride) * elementBytes;
  }

  /// Tells apart different columns of one array. Other matrices whose rows
  /// interleave count as overlapping.
  bool overlaps(const Footprint &other) const {
    if (end <= other.begin || other.end <= begin)
      return false;
    uint64_t common = std::max(period, other.period);
    if (common == 0 || period % common != 0 || other.period % common != 0)
      return true;
    uint64_t gap = (other.begin % common + common - begin % common) % common;
    return gap < run || gap + other.run > common;
  }

private:
  uint64_t begin, end, run;
  /// The distance between runs, or 0 if there is one.
  uint64_t period;
};

} // namespace topk

#endif // TOPK_RUNTIME_OVERLAP_H
