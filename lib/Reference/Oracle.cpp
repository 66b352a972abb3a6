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
  double value;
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
    int64_t limit = loadInteger(arguments.limits, options.boundType, row, 0);
    end = options.limitsAreEnds ? limit : saturatingAdd(start, limit);
  }
  int64_t begin = std::clamp<int64_t>(start, 0, columns);
  return {begin, std::clamp(end, begin, columns)};
}

static bool isLess(double a, double b, NanOrder nan) {
  if (!std::isnan(a) && !std::isnan(b))
    return a < b;
  return nan == NanOrder::High ? !std::isnan(a) : !std::isnan(b);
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
    scores.push_back({decodeScore(type, bitsAt(column)), column});
  if (options.ties == Ties::High)
    std::ranges::reverse(scores);
  std::ranges::stable_sort(scores, [&](const Score &a, const Score &b) {
    return options.largest ? isLess(b.value, a.value, options.nan)
                           : isLess(a.value, b.value, options.nan);
  });

  RowResult result{.kthScore = paddingScore(type, options.largest)};
  auto k = static_cast<size_t>(arguments.indices.columns);
  if (scores.size() >= k) {
    scores.resize(k);
    result.kthScore = bitsAt(scores.back().column);
  }
  if (options.order != Order::Value)
    std::ranges::sort(scores, {}, &Score::column);

  int64_t origin = options.relativeIndices ? window.begin : 0;
  for (const Score &score : scores)
    result.entries.push_back({score.column - origin, bitsAt(score.column)});
  return result;
}
