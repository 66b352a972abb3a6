// A selection described as plain data, apart from any device.

#ifndef TOPK_TEST_SUPPORT_CASE_H
#define TOPK_TEST_SUPPORT_CASE_H

#include "Rows.h"
#include "topk/Support/Schedule.h"
#include "topk/Support/SelectOptions.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace topk::test {

/// Where a matrix lies in its allocation. Everything counts elements.
struct Layout {
  /// How far past a 256-byte boundary its lowest address is.
  int32_t offset = 0;
  /// By default each row begins where the one before it ends.
  std::optional<int64_t> rowStride;
  int64_t columnStride = 1;
};

struct Case {
  SelectOptions options;
  int32_t k = 1;
  /// The longest of these lists gives the distinct rows of the batch, and the
  /// others repeat. There is at least one row, and all have one width.
  std::vector<Row> rows;
  std::vector<int64_t> starts;
  /// Each is for `nextN` rows.
  std::vector<int64_t> limits;
  std::vector<int64_t> ks, offsets, tableStarts, tails;
  /// As bounds, it is one row instead.
  std::vector<int64_t> tableRows;
  /// Without `tableRows`, its rows repeat as well.
  std::vector<std::vector<int64_t>> table;
  /// Repeats the distinct rows until there are this many.
  std::optional<int32_t> batch;

  /// Scores that span over 2^26 elements take only its row stride.
  Layout scoreLayout;
  /// For the indices and the values.
  Layout resultLayout;
  int32_t padIndex = -1;
  /// Whether to ask for values, counts and traces beside the indices, as far as
  /// `options.values` and `options.reports` allow.
  bool optionalOutputs = true;
  /// Replaces the planner's plan.
  std::optional<Plan> plan;

  /// The columns of the indices.
  int32_t width() const {
    int32_t tail = options.tails == Integers::None ? 0 : options.poolSize - 1;
    return k * options.poolSize + tail;
  }
};

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_CASE_H
