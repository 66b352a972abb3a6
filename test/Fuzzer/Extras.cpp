#include "Extras.h"

#include "topk/Support/Spelling.h"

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

ElementType fuzz::drawAnyType(Dice &dice) {
  return dice.pick(kElementTypes).value;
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

void fuzz::drawExtraOptions(SelectOptions &options, uint32_t number,
                            const Dice &shared) {
  Dice dice{static_cast<uint32_t>(Dice(shared).engine())};
  // Chance alone would often leave the rarest options out of a short run.
  if (number % 11 == 10) {
    drawIndexMap(options, dice);
    options.table = options.tableRows = drawType(dice);
    options.tableRowsAreBounds = true;
    if (number % 2 == 1) {
      options.poolSize = dice.between(2, 5);
      options.tails = drawType(dice);
      options.values = false;
    }
    return;
  }
  if (dice.oneIn(2))
    return;
  ElementType floats = options.scoreType;
  if (dice.oneIn(2))
    options.scoreType = drawAnyType(dice);
  options.ks = drawTypeOrNone(dice);
  if (options.windows && dice.oneIn(2)) {
    options.nextN = dice.between(1, 3);
    options.divisor = dice.between(1, 4);
  }
  if (!dice.oneIn(3))
    return drawIndexMap(options, dice);
  options.mask = dice.pick({Mask::Fill, Mask::Renormalize});
  if (options.mask == Mask::Renormalize && !isFloat(options.scoreType))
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

void fuzz::drawExtraInputs(Case &selection, Dice &dice) {
  const SelectOptions &options = selection.options;
  size_t rows = selection.rows.size();
  selection.ks = drawList(options.ks, rows, selection.k, dice);
  selection.offsets = drawList(options.offsets, rows, 1 << 20, dice);
  selection.tails = drawList(options.tails, rows, 100, dice);
  if (options.table != Integers::None)
    drawTable(selection, dice);

  std::vector<int64_t> &limits = selection.limits;
  limits.resize((limits.size() + options.nextN - 1) / options.nextN);
  for (int64_t &limit : limits)
    if (options.divisor > 1 && limit >= 0 && limit < (1 << 28))
      limit = limit * options.divisor + dice.between(0, options.divisor - 1);
}
