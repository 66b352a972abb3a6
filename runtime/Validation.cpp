// The checks on a selection's arguments and plan.

#include "Validation.h"

#include "topk/Support/Error.h"

#include <cstdint>
#include <limits>
#include <string>

using namespace topk;
using std::to_string;

[[noreturn]] static void refuse(const char *name, const std::string &problem) {
  throw Error(ErrorKind::BadInput, name + (" " + problem));
}

static std::string shapeOf(int32_t rows, int32_t columns) {
  return to_string(rows) + " x " + to_string(columns);
}

static uint64_t magnitude(int64_t value) {
  auto bits = static_cast<uint64_t>(value);
  return value < 0 ? -bits : bits;
}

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

static void validateInput(const char *name, const MatrixRef &matrix,
                          ElementType type, int32_t rows, int32_t columns) {
  if (matrix.rows != rows || matrix.columns != columns)
    refuse(name, "must be " + shapeOf(rows, columns) + ", but is " +
                     shapeOf(matrix.rows, matrix.columns));
  if (isEmpty(matrix))
    return;
  if (!matrix.data)
    refuse(name, "is a null pointer");
  int elementBytes = byteSize(type);
  if (reinterpret_cast<uintptr_t>(matrix.data) % elementBytes != 0)
    refuse(name, "is not aligned to its " + to_string(elementBytes) +
                     "-byte elements");
  if (!offsetsFit(matrix, elementBytes))
    refuse(name, "has strides that reach beyond the address space");
}

static void validateOutput(const char *name, const MatrixRef &matrix,
                           ElementType type, int32_t rows, int32_t columns) {
  validateInput(name, matrix, type, rows, columns);
  if (columns > 1 && matrix.columnStride != 1)
    refuse(name, "must have a column stride of 1, but has " +
                     to_string(matrix.columnStride));
  if (rows > 1 && magnitude(matrix.rowStride) < static_cast<uint64_t>(columns))
    refuse(name, "has rows that overlap: the row stride is " +
                     to_string(matrix.rowStride) + " and the width " +
                     to_string(columns));
}

/// A pointer with no extents is a mistake rather than an absent matrix.
static bool isGiven(const MatrixRef &matrix) {
  return matrix.data || !isEmpty(matrix);
}

static void validateTypes(const SelectOptions &options) {
  if (!isFloat(options.scoreType))
    refuse("scoreType", "must be a floating-point type");
  if (isFloat(options.boundType))
    refuse("boundType", "must be an integer type");
  if (isFloat(options.indexType))
    refuse("indexType", "must be an integer type");
}

static void validateScores(const SelectOptions &options,
                           const MatrixRef &scores) {
  if (scores.rows < 0 || scores.columns < 0)
    refuse("scores",
           "has a negative extent: " + shapeOf(scores.rows, scores.columns));
  validateInput("scores", scores, options.scoreType, scores.rows,
                scores.columns);
  if (!options.stridedColumns && scores.columns > 1 && scores.columnStride != 1)
    refuse("scores", "has a column stride of " +
                         to_string(scores.columnStride) +
                         ", which needs the stridedColumns option");
}

void topk::validateArguments(const SelectOptions &options,
                             const SelectArguments &arguments) {
  validateTypes(options);
  int32_t k = arguments.indices.columns;
  if (k <= 0)
    refuse("k",
           "(the width of indices) must be at least 1, but is " + to_string(k));
  validateScores(options, arguments.scores);

  int32_t rows = arguments.scores.rows;
  if (isGiven(arguments.starts))
    validateInput("starts", arguments.starts, options.boundType, rows, 1);
  if (isGiven(arguments.limits))
    validateInput("limits", arguments.limits, options.boundType, rows, 1);
  validateOutput("indices", arguments.indices, options.indexType, rows, k);
  if (isGiven(arguments.values))
    validateOutput("values", arguments.values, options.scoreType, rows, k);
  if (isGiven(arguments.counts))
    validateOutput("counts", arguments.counts, ElementType::I32, rows, 1);
  if (isGiven(arguments.trace))
    validateOutput("trace", arguments.trace, ElementType::I32, rows,
                   kTraceColumns);
  if (options.kthScore)
    validateOutput("kth", arguments.kth, options.scoreType, rows, 1);
  else if (isGiven(arguments.kth))
    refuse("kth", "needs the kthScore option");
}

void topk::validatePlan(const Plan &plan, int32_t rows,
                        const DeviceLimits &limits) {
  if (plan.clusterSize < 1)
    refuse("clusterSize",
           "must be at least 1, but is " + to_string(plan.clusterSize));
  if (plan.clusterSize > 1 && !plan.schedule.cluster)
    refuse("clusterSize", "is above 1, but the schedule is for one block");
  if (plan.schedule.cluster && limits.maxClusterSize == 1)
    refuse("schedule", "uses clusters, but the device has none");
  if (int64_t{rows} * plan.clusterSize > std::numeric_limits<int32_t>::max())
    refuse("clusterSize", "is too large: " + shapeOf(rows, plan.clusterSize) +
                              " blocks do not fit a grid");
}
