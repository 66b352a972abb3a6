// The checks on a call's matrices, a selection's arguments, and a plan.

#include "Validation.h"

#include "KernelFamily.h"
#include "topk/Support/Error.h"

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string>

using namespace topk;
using std::to_string;

void topk::refuse(const char *name, const std::string &problem) {
  throw Error(ErrorKind::BadInput, name + (" " + problem));
}

static std::string shapeOf(int32_t rows, int32_t columns) {
  return to_string(rows) + " x " + to_string(columns);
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

/// A pointer with no extents is a mistake rather than an absent matrix.
static bool isGiven(const MatrixRef &matrix) {
  return matrix.data || !isEmpty(matrix);
}

static void refuseNegative(const char *name, const MatrixRef &matrix) {
  if (matrix.rows < 0 || matrix.columns < 0)
    refuse(name,
           "has a negative extent: " + shapeOf(matrix.rows, matrix.columns));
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
  const auto &[matrix, elementBytes, writable] = argument;
  refuseNegative(name, matrix);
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

static void requireExtents(const char *name, const MatrixRef &matrix,
                           int32_t rows, int32_t columns) {
  refuseNegative(name, matrix);
  if (matrix.rows != rows || matrix.columns != columns)
    refuse(name, "must be " + shapeOf(rows, columns) + ", but is " +
                     shapeOf(matrix.rows, matrix.columns));
}

void Matrices::input(const char *name, const MatrixRef &matrix,
                     ElementType type, int32_t rows, int32_t columns) {
  requireExtents(name, matrix, rows, columns);
  add(name, {matrix, byteSize(type), /*writable=*/false}, /*strided=*/true);
}

void Matrices::output(const char *name, const MatrixRef &matrix,
                      ElementType type, int32_t rows, int32_t columns) {
  requireExtents(name, matrix, rows, columns);
  add(name, {matrix, byteSize(type), /*writable=*/true}, /*strided=*/false);
}

static void validateMaskOptions(const SelectOptions &options) {
  if (options.mask == Mask::Renormalize && !isFloat(options.scoreType))
    refuse("scores", "must be floats to be renormalised");
  if (options.offsets != Integers::None || options.table != Integers::None ||
      options.poolSize > 1 || options.rawIndices)
    refuse("mask", "writes no indices, so it takes no index map");
}

void topk::validateOptions(const SelectOptions &options) {
  if (!isIndexType(options.boundType))
    refuse("bound_type", "must be int32 or int64");
  if (!isIndexType(options.indexType))
    refuse("index_type", "must be int32 or int64");
  for (auto [name, value] : {std::pair{"next_n", options.nextN},
                             {"divisor", options.divisor},
                             {"page_size", options.pageSize},
                             {"pool_size", options.poolSize}})
    if (value < 1)
      refuse(name, "must be at least 1, but is " + to_string(value));
  if (options.table == Integers::None)
    for (auto [name, isSet] :
         {std::pair{"page_size", options.pageSize > 1},
          {"table_rows", options.tableRows != Integers::None},
          {"table_starts", options.tableStarts != Integers::None}})
      if (isSet)
        refuse(name, "needs a table");
  if (options.tableRowsAreBounds && options.tableRows == Integers::None)
    refuse("table_rows_are_bounds", "needs table_rows");
  if (options.mask != Mask::None)
    validateMaskOptions(options);
}

static void validateK(const SelectOptions &options,
                      const SelectArguments &arguments) {
  int32_t width = arguments.indices.columns, pool = options.poolSize;
  if (width <= 0)
    refuse("k", "(the width of indices) must be at least 1, but is " +
                    to_string(width));
  int32_t rest = options.tails == Integers::None ? 0 : pool - 1;
  if (width < pool || width % pool != rest)
    refuse("indices",
           "must have k * " + to_string(pool) + " + " + to_string(rest) +
               " columns for a k of at least 1, but has " + to_string(width));
}

static void validateScores(const SelectOptions &options,
                           const MatrixRef &scores, Matrices &matrices) {
  matrices.input("scores", scores, options.scoreType, scores.rows,
                 scores.columns);
  if (!options.stridedColumns && scores.columns > 1 && scores.columnStride != 1)
    refuse("scores", "has a column stride of " +
                         to_string(scores.columnStride) +
                         ", which needs the strided_columns option");
  if ((int64_t{scores.columns} + 1) * options.poolSize - 1 >
      std::numeric_limits<int32_t>::max())
    refuse("pool_size", "is too large: the indices of " +
                            to_string(scores.columns) +
                            " pools do not fit 31 bits");
  if (scores.rows % options.nextN != 0)
    refuse("next_n", "must divide the " + to_string(scores.rows) +
                         " rows, but is " + to_string(options.nextN));
}

static void validateIntegers(const SelectOptions &options,
                             const SelectArguments &arguments,
                             Matrices &matrices) {
  int32_t rows = arguments.scores.rows, requests = rows / options.nextN;
  if (isGiven(arguments.starts))
    matrices.input("starts", arguments.starts, options.boundType, rows, 1);
  if (isGiven(arguments.limits))
    matrices.input("limits", arguments.limits, options.boundType, requests, 1);

  for (const IntegerInput &input : kIntegerInputs) {
    const MatrixRef &matrix = arguments.*input.matrix;
    auto expect = [&](int32_t height, int32_t width) {
      matrices.input(input.name, matrix, elementType(options.*input.type),
                     height, width);
    };
    if (options.*input.type == Integers::None) {
      if (isGiven(matrix))
        refuse(input.name, "needs the option that gives its type");
    } else if (&matrix == &arguments.table) {
      // Without `tableRows`, the first rows are those in use.
      expect(options.tableRows == Integers::None
                 ? std::max(matrix.rows, requests)
                 : matrix.rows,
             matrix.columns);
    } else if (&matrix == &arguments.tableRows && options.tableRowsAreBounds) {
      expect(1, std::min(arguments.table.rows, INT32_MAX - 1) + 1);
    } else {
      expect(rows, 1);
    }
  }
}

static void validateOutputs(const SelectOptions &options,
                            const SelectArguments &arguments,
                            Matrices &matrices) {
  int32_t rows = arguments.scores.rows, width = arguments.indices.columns;
  bool hasMask = options.mask != Mask::None;
  matrices.output("indices", arguments.indices, options.indexType,
                  hasMask ? 0 : rows, width);
  if (isGiven(arguments.values)) {
    if (hasMask || options.poolSize > 1)
      refuse("values", "cannot be written with a mask or with pools");
    matrices.output("values", arguments.values, options.scoreType, rows, width);
  }
  if (isGiven(arguments.counts))
    matrices.output("counts", arguments.counts, ElementType::I32, rows, 1);
  if (isGiven(arguments.trace))
    matrices.output("trace", arguments.trace, ElementType::I32, rows,
                    kTraceColumns);

  auto ifSet = [&](bool isSet, const char *option, const char *name,
                   const MatrixRef &matrix, ElementType type, int32_t columns) {
    if (isSet)
      matrices.output(name, matrix, type, rows, columns);
    else if (isGiven(matrix))
      refuse(name, std::string("needs the ") + option + " option");
  };
  ifSet(options.kthScore, "kth_score", "kth", arguments.kth, options.scoreType,
        1);
  ifSet(options.rawIndices, "raw_indices", "raw_indices", arguments.rawIndices,
        options.indexType, width);
  ifSet(hasMask, "mask", "masked", arguments.masked, options.scoreType,
        arguments.scores.columns);
}

void topk::validateArguments(const SelectOptions &options,
                             const SelectArguments &arguments) {
  validateOptions(options);
  validateK(options, arguments);
  Matrices matrices;
  validateScores(options, arguments.scores, matrices);
  validateIntegers(options, arguments, matrices);
  validateOutputs(options, arguments, matrices);
}

int32_t topk::validateCapacity(std::optional<int32_t> capacity) {
  if (capacity && *capacity < 0)
    refuse("capacity", "must not be negative, but is " + to_string(*capacity));
  return capacity.value_or(kNoCapacityCap);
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
