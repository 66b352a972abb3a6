// Draws scores with a ceiling, and the sweeps that the compiler screens by it.
// By chance alone, such a score would seldom meet a threshold on a likely path.

#include "Generator.h"

#include <cmath>
#include <utility>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

/// The entry's bit of a mask. Some forms differ a little from the one that a
/// stream reads a word at a time.
Value Generator::maskBit(Value mask) {
  auto mostly = [&](int usual, int other) {
    return dice.oneIn(12) ? other : usual;
  };
  Type type = mask.type.scalar();
  Values at{mask, make(Row, {}, kI32),
            make(Shr, {entry[1], integer(mostly(kWordShift, 4))}, kI32),
            constant(type)};
  Value word = make(Gather, at, type);
  Value shift = make(And, {entry[1], integer(mostly(31, 63))}, kI32);
  Value shifted = make(Shr, {word, convert(shift, type)}, type);
  // Another use of either would keep the compiler from seeing the form.
  if (!dice.oneIn(8))
    std::erase_if(
        scope, [&](Value x) { return x.id == word.id || x.id == shifted.id; });
  return make(And, {shifted, integer(mostly(1, 3), type)}, type);
}

/// A test that few entries pass. With a table, it is mostly a search.
Value Generator::isListed() {
  auto table = find([](Value x) { return x.type == kI32.as(Form::Table); });
  if (!table || dice.oneIn(5))
    return make(Eq, {below(dice.pick({8, 60})), integer(1)}, kBool);
  Value found =
      make(Ge, {make(Find, {*table, entry[1]}, kI32), integer(0)}, kBool);
  return perhapsJoin(found);
}

/// A test, or at times its `and` or `or` with one that few entries pass.
Value Generator::perhapsJoin(Value test) {
  if (!dice.oneIn(3))
    return test;
  Values tests{test, isListed()};
  return make(dice.pick({And, Or}), tests, kBool);
}

/// `x` where the mask has the entry's bit, and otherwise -inf.
Value Generator::applyMask(Value x, Value mask) {
  Values bit{maskBit(mask), integer(0, mask.type.scalar())};
  return make(Select, {make(Ne, bit, kBool), x, real(-INFINITY, x.type)},
              x.type);
}

/// Wraps `x` in one of the other ops that a screen looks through.
Value Generator::wrapInBound(Value x) {
  Type type = x.type;
  auto term = [&] {
    return dice.oneIn(4) ? number(type) : convert(below(4), type);
  };
  switch (Op op = dice.pick({Select, Select, Add, Fma, AtMost})) {
  case Select:
    return make(Select, {isListed(), real(INFINITY, type), x}, type);
  case Add:
    return make(op, dice.oneIn(4) ? Values{x, term()} : Values{term(), x},
                type);
  case Fma:
    return make(op, {term(), constant(type), x}, type);
  default:
    return cap(x);
  }
}

/// `atMost` of a score that is below `ceiling`, above it for some entries, or
/// unrelated to it.
Value Generator::cap(Value ceiling) {
  Type type = ceiling.type;
  Values terms{convert(entry[0], type),
               convert(below(dice.pick({3, 1000})), type)};
  Value x = dice.oneIn(4) ? number(type)
                          : make(dice.pick({Sub, Add, Add, Div}), terms, type);
  return make(AtMost, {x, ceiling}, type);
}

/// The scores of a row, each under a ceiling.
Value Generator::capRow(Value row) {
  Type words = dice.pick({kI32, kI32, kU32}).as(Form::Matrix);
  Value mask = make(Input, {}, words, dice.oneIn(8), kWordShift);
  if (dice.oneIn(2)) {
    int size = dice.scaleFree(1, 300);
    Value slots = make(Range, {integer(size)}, kI32.as(Form::Set));
    Block column = ofEntry(slots, [&] { return below(dice.pick({50, 900})); });
    Value columns = emit({Map, {slots}, {}, {column}}, {slots.type})[0];
    Value table = make(Tabulate, {columns}, kI32.as(Form::Table), 0, size);
    tableSizes[table.id] = size;
  }
  Type type = dice.oneIn(8) ? Type{Kind::Float, 64} : kF32;
  Block score = ofEntry(row, [&] {
    Value x = convert(entry[0], type);
    for (int steps = dice.between(0, 2); steps > 0; --steps)
      x = wrapInBound(x);
    bool masksCeiling = dice.oneIn(2);
    x = cap(masksCeiling ? applyMask(x, mask) : x);
    if (dice.oneIn(3))
      x = wrapInBound(x);
    return !masksCeiling && dice.oneIn(2) ? applyMask(x, mask) : x;
  });
  return emit({Map, {row}, {}, {score}}, {type.as(Form::Set)})[0];
}

/// Keeps the scores above a threshold, and consumes them more than once.
Value Generator::keepHigh(Value scores) {
  Type type = scores.type.scalar();
  Value threshold =
      dice.oneIn(4) ? number(type) : real(dice.pick({-1, 0, 1, 3}), type);
  Block isHigh = ofEntry(scores, [&] {
    return perhapsJoin(make(Gt, {entry[0], threshold}, kBool));
  });
  Value kept = emit({Filter, {scores}, {}, {isHigh}}, {scores.type})[0];
  if (!dice.oneIn(3))
    kept = make(Compact, {kept}, kept.type);
  Value found = mix({make(Count, {kept}, kI32), reduction(Maximum, kept)});
  expose(kept);
  return found;
}

/// Looks for the highest of some capped scores. If a sum shares the read, the
/// compiler screens a branch of the sweep rather than its predicate.
void Generator::screen() {
  int saved = std::exchange(budget, 0);
  Value row = load();
  Value scores = capRow(row);
  Values found;
  if (dice.oneIn(2)) {
    Op op = dice.pick({Sum, Sum, Maximum, SumExp});
    found.push_back(reduction(op, dice.oneIn(2) ? row : scores));
  }
  capped = scores;
  switch (dice.pick({Filter, Filter, CountByEstimate, CountByEstimate, Best,
                     BestByEstimate, Ranking, Kth})) {
  case Filter:
    found.push_back(keepHigh(scores));
    break;
  case CountByEstimate: {
    Value n = position();
    found.push_back(make(CountByEstimate, {scores, n}, kI32, dice.oneIn(2)));
    break;
  }
  case Best:
    expose(best(scores));
    break;
  case BestByEstimate: {
    Value n = position();
    expose(make(BestByEstimate, {scores, n}, scores.type, dice.oneIn(2)));
    break;
  }
  case Ranking:
    table(/*ranked=*/true);
    break;
  default:
    found.push_back(kth());
  }
  capped.reset();
  writeToLog(mix(found));
  budget = saved;
}
