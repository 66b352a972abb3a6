#include "Scores.h"

#include <cmath>

using namespace topk;
using namespace topk::fuzz;
using namespace topk::test;

static Row drawPlainRow(ElementType type, int32_t columns, Dice &dice) {
  return dice
      .pick(dice.oneIn(2) ? benchmarkDistributions() : hostileDistributions())
      .draw(type, columns, dice.engine);
}

static void perturb(ElementType type, Row &row, Dice &dice) {
  auto columns = static_cast<int32_t>(row.size());
  int32_t length = dice.oneIn(2) ? columns : dice.scaleFree(1, columns);
  auto part = std::span(row).subspan(dice.between(0, columns - length), length);
  enum { Negate, Sort, Reverse, Shuffle, Splice, Plateau, Crowd, Repeat };
  switch (dice.between(Negate, Repeat)) {
  case Negate:
    row = negated(type, std::move(row));
    break;
  case Sort:
    std::ranges::sort(part);
    break;
  case Reverse:
    std::ranges::sort(part, std::greater());
    break;
  case Shuffle:
    std::ranges::shuffle(part, dice.engine);
    break;
  case Splice:
    std::ranges::copy(drawPlainRow(type, length, dice), part.begin());
    break;
  case Plateau: {
    Bits level = dice.pick(row);
    int32_t rarity = dice.scaleFree(2, 512);
    for (Bits &score : part)
      score = dice.oneIn(rarity) ? score : level;
    break;
  }
  case Crowd: {
    Bits centre = dice.pick(row),
         mask = (1 << dice.between(1, std::min(14, 8 * byteSize(type)))) - 1;
    for (Bits &score : part)
      score = centre ^ (dice.engine() & mask);
    break;
  }
  default:
    for (int32_t period = dice.scaleFree(1, length), i = period; i < length;
         ++i)
      part[i] = part[i - period];
  }
}

Row fuzz::drawRow(ElementType type, int32_t columns, Dice &dice) {
  Row row = drawPlainRow(type, columns, dice);
  while (columns > 0 && dice.oneIn(2))
    perturb(type, row, dice);
  return row;
}

Row fuzz::drawLogits(ElementType type, int32_t columns, Dice &dice) {
  Row row = dice.pick({normal, peaked})(type, columns, dice.engine);
  // As a grammar masks them, or as a fault upstream would.
  if (int32_t rarity = dice.scaleFree(1, 4096); dice.oneIn(4)) {
    bool most = dice.oneIn(2);
    Bits mask = encodeScore(type, dice.pick({-INFINITY, -INFINITY, NAN}));
    for (Bits &logit : row)
      logit = dice.oneIn(rarity) == most ? logit : mask;
  }
  while (columns > 0 && dice.oneIn(3))
    perturb(type, row, dice);
  return row;
}
