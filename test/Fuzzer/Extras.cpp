#include "Extras.h"

#include "topk/Reference/Oracle.h"

using namespace topk;
using namespace topk::fuzz;
using test::Case;

std::vector<Extra> fuzz::listExtras(const SelectOptions &options) {
  auto unless = [](int32_t value, int32_t usual) {
    return value == usual ? std::nullopt : std::optional(value);
  };
  std::vector<Extra> extras{
      {"integer scores", unless(!isFloat(options.scoreType), 0)},
      {"nextN", unless(options.nextN, 1)},
      {"divisor", unless(options.divisor, 1)},
      {"pageSize", unless(options.pageSize, 1)},
      {"poolSize", unless(options.poolSize, 1)},
      {"tableRowsAreBounds", unless(options.tableRowsAreBounds, 0)},
      {"rawIndices", unless(options.rawIndices, 0)},
      {"fill", unless(options.mask == Mask::Fill, 0)},
      {"renormalize", unless(options.mask == Mask::Renormalize, 0)}};
  for (const IntegerInput &input : kIntegerInputs)
    extras.push_back(
        {input.name, unless(32 * static_cast<int>(options.*input.type), 0)});
  return extras;
}

static Integers drawType(Dice &dice) {
  return dice.pick({Integers::I32, Integers::I64});
}

static Integers drawTypeOrNone(Dice &dice) {
  return dice.oneIn(2) ? drawType(dice) : Integers::None;
}

static void drawIndexMap(SelectOptions &options, Dice &dice) {
  options.offsets = drawTypeOrNone(dice);
  options.rawIndices = dice.oneIn(2);
  if (dice.oneIn(2)) {
    options.poolSize = dice.between(2, 5);
    options.tails = drawTypeOrNone(dice);
    options.values = false;
  }
  if (dice.oneIn(4))
    return;
  options.table = drawType(dice);
  options.pageSize = dice.pick({1, 3, 64});
  options.tableStarts = drawTypeOrNone(dice);
  options.tableRows = dice.oneIn(3) ? Integers::None : drawType(dice);
  options.tableRowsAreBounds =
      options.tableRows != Integers::None && dice.oneIn(2);
}

void fuzz::drawExtraOptions(SelectOptions &options, const Dice &shared) {
  Dice dice{static_cast<uint32_t>(Dice(shared).engine())};
  Dice hintDice{static_cast<uint32_t>(Dice(dice).engine())};
  options.hint = hintDice.oneIn(3) ? drawType(hintDice) : Integers::None;
  if (dice.oneIn(2))
    return;
  ElementType floats = options.scoreType;
  if (byteSize(options.scoreType) > 2 && dice.oneIn(2))
    options.scoreType =
        byteSize(options.scoreType) == 4 ? ElementType::I32 : ElementType::I64;
  options.ks = drawTypeOrNone(dice);
  if (options.windows && dice.oneIn(2)) {
    options.nextN = dice.between(1, 3);
    options.divisor = dice.between(1, 4);
  }
  if (!dice.oneIn(3))
    return drawIndexMap(options, dice);
  options.mask = dice.pick({Mask::Fill, Mask::Renormalize});
  if (options.mask == Mask::Renormalize)
    options.scoreType = floats;
  options.values = false;
}

int64_t fuzz::drawWildBound(ElementType type, int32_t columns, Dice &dice) {
  int64_t most = type == ElementType::I32 ? INT32_MAX : INT64_MAX;
  int64_t some = dice.between(0, columns);
  return dice.pick<int64_t>({-1, -some, columns + 1, columns + some, most,
                             most - some, -most - 1, some - most,
                             (some + (int64_t{1} << 32)) & most});
}

/// Mostly integers from 0 to `most`.
static std::vector<int64_t> drawList(Integers type, size_t size, int32_t most,
                                     Dice &dice) {
  std::vector<int64_t> list(type == Integers::None ? 0 : size);
  for (int64_t &element : list)
    element = dice.oneIn(8) ? drawWildBound(elementType(type), most, dice)
                            : dice.between(0, most);
  return list;
}

static void drawTable(Case &selection, Dice &dice) {
  const SelectOptions &options = selection.options;
  size_t rows = selection.rows.size();
  auto columns = static_cast<int32_t>(selection.rows.front().size());
  int32_t pages = (columns + 1) * options.poolSize / options.pageSize + 9;
  if (dice.oneIn(4))
    pages = dice.between(0, pages);
  int32_t requests = dice.between(1, 4);
  for (int32_t request = 0; request < requests; ++request)
    selection.table.push_back(drawList(options.table, pages, 1 << 20, dice));
  selection.tableStarts = drawList(options.tableStarts, rows, 8, dice);
  if (!options.tableRowsAreBounds) {
    selection.tableRows = drawList(options.tableRows, rows, requests - 1, dice);
    return;
  }
  selection.tableRows = drawList(options.tableRows, requests + 1,
                                 static_cast<int32_t>(rows) + 1, dice);
  if (!dice.oneIn(8))
    std::ranges::sort(selection.tableRows);
}

/// The indices that a row would give for this k, if it had no map.
static std::vector<int64_t> findWinners(const Case &selection, size_t row,
                                        int32_t k) {
  auto view = [&](const std::vector<int64_t> &bounds) {
    return bounds.empty()
               ? MatrixRef()
               : denseMatrix(const_cast<int64_t *>(&bounds[row]), 1, 1);
  };
  const SelectOptions &options = selection.options;
  SelectOptions plain = {.scoreType = options.scoreType,
                         .boundType = options.boundType,
                         .largest = options.largest,
                         .nan = options.nan,
                         .limitsAreEnds = options.limitsAreEnds,
                         .relativeIndices = options.relativeIndices};
  SelectArguments arguments = {
      .scores = reference::viewWords(selection.rows[row], options.scoreType),
      .starts = view(selection.starts),
      .limits = view(selection.limits),
      .indices = denseMatrix(nullptr, 1, k)};
  std::vector<int64_t> winners;
  for (const auto &entry : reference::selectRow(plain, arguments, 0).entries)
    winners.push_back(entry.index);
  return winners;
}

static std::vector<int64_t> drawHint(const Case &selection, size_t row,
                                     int32_t width, Dice &dice) {
  auto columns = static_cast<int32_t>(selection.rows[row].size());
  std::vector<int64_t> junk =
      drawList(selection.options.hint, width, columns, dice);
  std::vector<int64_t> hint = findWinners(selection, row, std::max(width, 1));
  hint.resize(width, -1);
  std::ranges::shuffle(hint, dice.engine);
  enum { Good, Stale, Repeated, Padding, Junk };
  int32_t some = dice.scaleFree(0, width);
  switch (dice.between(Good, Junk)) {
  case Good:
    return hint;
  case Stale:
    std::copy_n(junk.begin(), some, hint.begin());
    return hint;
  case Repeated: {
    std::vector<int64_t> best = findWinners(selection, row, some + 1);
    for (int64_t &index : hint)
      index = best.empty() ? 0 : dice.pick(best);
    return hint;
  }
  case Padding:
    return std::vector<int64_t>(width, -1);
  default:
    return junk;
  }
}

void fuzz::drawExtraInputs(Case &selection, Dice &dice) {
  const SelectOptions &options = selection.options;
  size_t rows = selection.rows.size();
  selection.ks = drawList(options.ks, rows, selection.k, dice);
  selection.offsets = drawList(options.offsets, rows, 1 << 20, dice);
  selection.tails = drawList(options.tails, rows, 100, dice);
  if (options.table != Integers::None)
    drawTable(selection, dice);
  if (options.hint != Integers::None) {
    int32_t k = selection.k;
    int32_t width =
        dice.pick({k, k, k, 0, dice.near(k), dice.scaleFree(1, 2 * k)});
    for (size_t row = 0; row < rows; ++row)
      selection.hints.push_back(drawHint(selection, row, width, dice));
  }

  std::vector<int64_t> &limits = selection.limits;
  limits.resize((limits.size() + options.nextN - 1) / options.nextN);
  for (int64_t &limit : limits)
    if (options.divisor > 1 && limit >= 0 && limit < (1 << 28))
      limit = limit * options.divisor + dice.between(0, options.divisor - 1);
}
