// Selects from a row by sorting it.

#include "topk/Reference/Oracle.h"

#include <algorithm>
#include <cmath>
#include <limits>

using namespace topk;
using namespace topk::reference;

namespace {

struct Window {
  int64_t begin;
  int64_t end;
};

struct Score {
  long double value;
  int64_t column;
};

} // namespace

static int64_t saturatingAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum))
    return sum;
  return a < 0 ? std::numeric_limits<int64_t>::min()
               : std::numeric_limits<int64_t>::max();
}

static Window clampWindow(const SelectOptions &options,
                          const SelectArguments &arguments, int32_t row) {
  int64_t columns = arguments.scores.columns;
  int64_t start = 0;
  if (!isEmpty(arguments.starts))
    start = loadInteger(arguments.starts, options.boundType, row, 0);
  int64_t end = columns;
  if (!isEmpty(arguments.limits)) {
    int64_t limit = loadInteger(arguments.limits, options.boundType,
                                row / options.nextN, 0);
    limit = saturatingAdd(limit, row % options.nextN + 1 - options.nextN) /
            options.divisor;
    end = options.limitsAreEnds ? limit : saturatingAdd(start, limit);
  }
  int64_t begin = std::clamp<int64_t>(start, 0, columns);
  return {begin, std::clamp(end, begin, columns)};
}

static bool isLess(long double a, long double b, NanOrder nan) {
  if (!std::isnan(a) && !std::isnan(b))
    return a < b;
  return nan == NanOrder::High ? !std::isnan(a) : !std::isnan(b);
}

/// The row's element of an optional input, or 0.
static int64_t loadOrZero(const MatrixRef &matrix, Integers type, int32_t row) {
  return type == Integers::None
             ? 0
             : loadInteger(matrix, elementType(type), row, 0);
}

static int64_t findRequest(const SelectOptions &options,
                           const SelectArguments &arguments, int32_t row) {
  if (options.tableRows == Integers::None)
    return row / options.nextN;
  if (!options.tableRowsAreBounds)
    return loadOrZero(arguments.tableRows, options.tableRows, row);
  int64_t request = 0;
  for (int32_t next = 1; next < arguments.tableRows.columns; ++next)
    request += loadInteger(arguments.tableRows, elementType(options.tableRows),
                           0, next) <= row;
  return request;
}

static int64_t mapIndex(const SelectOptions &options,
                        const SelectArguments &arguments, int32_t row,
                        int64_t request, int64_t raw) {
  // Unsigned, since the sums wrap.
  uint64_t index = raw;
  if (options.table != Integers::None) {
    const MatrixRef &table = arguments.table;
    int64_t column = saturatingAdd(
        loadOrZero(arguments.tableStarts, options.tableStarts, row),
        raw / options.pageSize);
    if (request < 0 || request >= table.rows || column < 0 ||
        column >= table.columns)
      return arguments.padIndex;
    __int128 page =
        loadInteger(table, elementType(options.table), request, column);
    int64_t highest =
        options.indexType == ElementType::I32 ? INT32_MAX : INT64_MAX;
    if (page < 0 || (page + 1) * options.pageSize - 1 > highest)
      return arguments.padIndex;
    index = page * options.pageSize + raw % options.pageSize;
  }
  index += loadOrZero(arguments.offsets, options.offsets, row);
  return options.indexType == ElementType::I32 ? static_cast<int32_t>(index)
                                               : static_cast<int64_t>(index);
}

RowResult reference::selectRow(const SelectOptions &options,
                               const SelectArguments &arguments, int32_t row) {
  ElementType type = options.scoreType;
  auto bitsAt = [&](int64_t column) {
    return loadBits(arguments.scores, type, row, column);
  };

  Window window = clampWindow(options, arguments, row);
  std::vector<Score> scores;
  scores.reserve(window.end - window.begin);
  for (int64_t column = window.begin; column < window.end; ++column)
    scores.push_back({exactScore(type, bitsAt(column)), column});
  if (options.ties == Ties::High)
    std::ranges::reverse(scores);
  auto isBetter = [&](const Score &a, const Score &b) {
    return options.largest ? isLess(b.value, a.value, options.nan)
                           : isLess(a.value, b.value, options.nan);
  };
  std::ranges::stable_sort(scores, isBetter);

  int64_t k = kOf(options, arguments);
  if (options.ks != Integers::None) {
    int64_t own = loadOrZero(arguments.ks, options.ks, row);
    bool isOff = options.mask != Mask::None && own <= 0;
    k = isOff ? INT32_MAX : std::clamp<int64_t>(own, 0, k);
  }
  int64_t count = std::min(k, std::ssize(scores));
  RowResult result{.kthScore = k > 0 && count == k
                                   ? bitsAt(scores[k - 1].column)
                                   : paddingScore(type, options.largest)};
  if (options.mask != Mask::None) {
    result.survivors.resize(arguments.scores.columns);
    for (const Score &score : scores)
      if (count > 0 && !isBetter(scores[count - 1], score))
        result.survivors[score.column] = bitsAt(score.column);
  }
  scores.resize(count);
  if (options.order != Order::Value)
    std::ranges::sort(scores, {}, &Score::column);

  int64_t origin = options.relativeIndices ? window.begin : 0;
  int64_t request = findRequest(options, arguments, row);
  auto list = [&](std::vector<Entry> &entries, int64_t column, int64_t parts,
                  Bits score) {
    for (int64_t part = 0; part < parts; ++part) {
      int64_t raw = (column - origin) * options.poolSize + part;
      entries.push_back(
          {mapIndex(options, arguments, row, request, raw), score, raw});
    }
  };
  for (const Score &score : scores)
    list(result.entries, score.column, options.poolSize, bitsAt(score.column));
  list(result.tail, window.end,
       loadOrZero(arguments.tails, options.tails, row) % options.poolSize, 0);
  return result;
}
