#include "Matrices.h"

#include "topk/Support/Error.h"

#include <limits>

using namespace topk;
using std::to_string;

/// Whether the byte offset of every element fits 64 bits.
static bool offsetsFit(const MatrixRef &matrix, int elementBytes) {
  // Half of the range for each dimension keeps their sum in range.
  uint64_t most = std::numeric_limits<int64_t>::max() / 2 / elementBytes;
  auto fits = [&](int64_t stride, int32_t extent) {
    uint64_t span = 0;
    return !__builtin_mul_overflow(magnitude(stride), extent - 1, &span) &&
           span <= most;
  };
  return fits(matrix.rowStride, matrix.rows) &&
         fits(matrix.columnStride, matrix.columns);
}

/// Requires that the rows, or else the columns, lie clear of one another.
static void refuseSelfOverlap(const char *name, const MatrixRef &matrix) {
  uint64_t down = magnitude(matrix.rowStride);
  uint64_t across = magnitude(matrix.columnStride);
  if (matrix.columns > 1 && across == 0)
    refuse(name, "has columns that overlap: the column stride is 0");
  if (matrix.rows == 1 || down > across * (matrix.columns - 1) ||
      (down != 0 && across > down * (matrix.rows - 1)))
    return;
  refuse(name, "has rows that overlap: the row stride is " +
                   to_string(matrix.rowStride) + " and the width " +
                   to_string(across * (matrix.columns - 1) + 1));
}

void Matrices::add(const char *name, const MatrixArgument &argument,
                   bool strided) {
  const auto &[matrix, elementBytes, writable, scratch] = argument;
  if (isEmpty(matrix))
    return;
  if (!matrix.data)
    refuse(name, "is a null pointer");
  if (reinterpret_cast<uintptr_t>(matrix.data) % elementBytes != 0)
    refuse(name, "is not aligned to its " + to_string(elementBytes) +
                     "-byte elements");
  if (!offsetsFit(matrix, elementBytes))
    refuse(name, "has strides that reach beyond the address space");
  if (!strided && matrix.columns > 1 && matrix.columnStride != 1)
    refuse(name, "must have a column stride of 1, but has " +
                     to_string(matrix.columnStride));
  if (writable)
    refuseSelfOverlap(name, matrix);

  Footprint footprint(matrix, elementBytes);
  for (const Seen &other : std::span(seen).first(count))
    if ((writable || other.writable) && other.footprint.overlaps(footprint))
      refuse(name, std::string("overlaps ") + other.name);
  seen[count++] = {name, footprint, writable};
}
