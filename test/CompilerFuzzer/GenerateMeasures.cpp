// Draws the scalars that take a sweep to find.

#include "Generator.h"

#include <climits>
#include <utility>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

Value Generator::search() {
  auto table = find([](Value x) { return x.type.form == Form::Sums; });
  if (!table || dice.oneIn(2)) {
    Value source = set();
    int bins = dice.pick({1, 32, 1024, dice.between(2, 70), dice.between(2, 70),
                          dice.between(71, 1023)});
    Node node{Histogram, {source}, {}, {}, bins};
    node.regions = {ofEntry(source, [&] {
      return make(Sub, {below(bins + 2), integer(1)}, kI32);
    })};
    Type total = kI32;
    if (dice.oneIn(2)) {
      node.op = WeightedHistogram;
      total = dice.pick({kI32, kI64});
      int64_t most = (total == kI32 ? INT_MAX : INT64_MAX) / kMaxColumns;
      node.regions.push_back(ofEntry(source, [&] {
        return make(And, {number(total), integer(dice.pick({most, 3L}), total)},
                    total);
      }));
    }
    Value histogram = emit(std::move(node), {total.as(Form::Sums)})[0];
    scope.pop_back();
    if (dice.oneIn(3)) {
      Value totals = make(Totals, {histogram}, total.as(Form::Table));
      tableSizes[totals.id] = bins;
      expose(listElements(totals));
    }
    table = make(Scan, {histogram}, histogram.type);
  }
  Type total = table->type.scalar();
  Value target = convert(position(), total);
  if (dice.oneIn(3))
    target =
        make(Shl, {target, integer(dice.between(0, total.bits - 12))}, total);
  Values found = emit({Search, {*table, target}}, {kI32, total, total});
  Value mixed = make(Mul, {found[1], integer(1025)}, total);
  mixed = make(Add, {mixed, found[0]}, total);
  return make(Xor, {mixed, make(Shl, {found[2], integer(20)}, total)}, total);
}

/// One number that depends on all of these.
Value Generator::mix(const Values &numbers) {
  Value mixed = integer(0, kI64);
  for (Value number : numbers) {
    if (number.type.isFloat())
      number = make(ToBits, {number}, {Kind::UInt, number.type.bits});
    mixed = make(
        Add, {make(Mul, {mixed, integer(1025)}, kI64), convert(number, kI64)},
        kI64);
  }
  return mixed;
}

/// Mixes the entries in a few places of one order.
Value Generator::kth(Value source) {
  --budget;
  Node node{Kth, {source}};
  std::vector<Type> types;
  for (int places = dice.pick({1, 1, 2, 3}); places > 0; --places) {
    node.operands.push_back(place());
    types.insert(types.end(), {source.type.scalar(), kI32});
  }
  // Neighbouring places share their candidates.
  if (node.operands.size() == 3)
    node.operands[2] = make(Add, {node.operands[1], integer(1)}, kI32);
  node.a = dice.oneIn(2);
  node.regions = {ofEntry(source, [&] { return narrowKey(); })};
  return mix(emit(std::move(node), types));
}

/// A float from 2^-126 to 2^126, and mostly near 1.
Value Generator::scale() {
  constexpr int kStepsPerPower = 256, kBitsBelowStep = 15, kBias = 127;
  int powers = dice.pick({4, 12, 252}), steps = powers * kStepsPerPower;
  Value step = dice.oneIn(2) ? below(steps) : integer(dice.between(0, steps));
  step =
      make(Add, {step, integer((kBias - powers / 2) * kStepsPerPower)}, kI32);
  Value bits = make(Shl, {step, integer(kBitsBelowStep)}, kI32);
  return make(FromBits, {convert(bits, kU32)}, kF32);
}

/// Any op from Sum to LogSumExp.
Value Generator::reduction(Op op) {
  return reduction(op, dice.oneIn(4) ? subset(segments()) : set());
}

Value Generator::reduction(Op op, Value source) {
  Type type = source.type.scalar();
  if (!type.isFloat() && (isAmong(op, Mean, LogSumExp) || dice.oneIn(3)))
    type = floatType();
  else if (isAmong(op, Sum, Maximum) && dice.oneIn(3))
    type = numberType();
  Values operands{map(source, type)};
  if (op == SumExp)
    operands.push_back(scale());
  return make(op, operands,
              isAmong(op, SumExp, LogSumExp) ? kF32 : type.promoted());
}

/// Measures a row in several ways with no effect between them, so that they can
/// share a read.
Value Generator::shareRead() {
  Value row = load();
  int saved = std::exchange(budget, 0);
  Values found;
  for (int measures = dice.between(2, 3); measures > 0; --measures) {
    Op op = dice.pick({Kth, Kth, Best, Sum, Minimum, Maximum, SumExp});
    Value source = dice.oneIn(2) ? row : view(row);
    found.push_back(op == Kth    ? kth(source)
                    : op == Best ? reduction(Maximum, best(source))
                                 : reduction(op, source));
  }
  budget = saved - 2;
  return mix(found);
}

/// Searches a table for each entry of a set, and then once for the row.
Value Generator::findEach() {
  --budget;
  Type type = dice.pick({kI32, kU32});
  int size = dice.pick({dice.between(8, 300), dice.scaleFree(1, 2048)});
  Value source = set();
  Block fill = ofEntry(source, [&] {
    // Few values make many repeats.
    return convert(dice.oneIn(2) ? below(dice.scaleFree(1, size)) : number(),
                   type);
  });
  Value values = emit({Map, {source}, {}, {fill}}, {type.as(Form::Set)})[0];
  Value table = make(Tabulate, {values}, type.as(Form::Table), 0, size);
  tableSizes[table.id] = size;
  Value asking = selectable();
  expose(emit(
      {Map, {asking}, {}, {ofEntry(asking, [&] { return lookUp(table); })}},
      {kI32.as(Form::Set)})[0]);
  return lookUp(table);
}

Value Generator::runningTotal(Value source, bool byIndex) {
  --budget;
  Node node{RunningTotal, {source}, {}, {}, dice.oneIn(2)};
  node.regions = {
      ofEntry(source,
              [&] { return byIndex ? convert(entry[1], kU32) : narrowKey(); }),
      ofEntry(source, [&] { return weight(); })};
  Values results = emit(std::move(node), {source.type.as(Form::Running), kI64});
  parents[results[0].id] = source;
  totals[results[0].id] = results[1];
  return results[0];
}

/// What to search a running total for: mostly a part of `total`.
Value Generator::target(Value total) {
  switch (dice.between(0, 7)) {
  case 0:
    return position();
  case 1:
    return make(Add, {total, integer(dice.between(-1, 1))}, kI64);
  case 2:
  case 3: {
    // The compiler predicts a target from bounds on the total, and this one
    // does not lie between those of the bounds.
    Value scrambled = make(Mul, {total, integer(0x3779B1)}, kI64);
    scrambled = make(Xor, {scrambled, integer(0x5DEECE66D, kI64)}, kI64);
    return make(Rem, {scrambled, total}, kI64);
  }
  default:
    Value share = dice.oneIn(2) ? below(65) : integer(dice.between(1, 63));
    return make(Shr, {make(Mul, {total, share}, kI64), integer(6)}, kI64);
  }
}

/// Searches a running total a few times in a row, so that the searches can
/// share a read. A target often depends on the total that the last one reached.
Value Generator::reach() {
  auto running = find([](Value x) { return x.type.form == Form::Running; });
  if (dice.oneIn(5)) {
    // Each index of a short range gets a bin of its own.
    Value size = integer(dice.pick({dice.between(1, 40), 1024, 1025}));
    Value indices = make(Range, {size}, kI32.as(Form::Set));
    running =
        runningTotal(subset(map(indices, numberType())), /*byIndex=*/true);
  } else if (!running || dice.oneIn(2)) {
    running = runningTotal(selectable());
  }
  Values found{totals[running->id]};
  for (int searches = dice.pick({1, 2, 2, 3}); searches > 0; --searches) {
    Value goal = target(dice.oneIn(4) ? found.front() : found.back());
    if (dice.oneIn(4)) {
      expose(prefix(*running, goal));
      continue;
    }
    for (Value result :
         emit({Reach, {*running, goal}}, {running->type.scalar(), kI32, kI64}))
      found.push_back(result);
  }
  return mix(found);
}

/// Nothing can mask an error in what the log holds.
void Generator::writeToLog(Value x) {
  emit({Write, {log, integer(logged++), mix({x})}}, {});
}

Value Generator::measure() {
  --budget;
  Value x =
      dice.oneIn(16)
          ? shareRead()
          : sweep(dice.pick(
                {Count,   Count,  Count,     Sum,    Sum,    Minimum, Maximum,
                 Mean,    SumExp, LogSumExp, Search, Search, Search,  Element,
                 Element, Find,   Kth,       Reach,  Choose, Choose,  Loop}));
  if (!dice.oneIn(3))
    writeToLog(x);
  return x;
}

/// A number that takes a sweep, a branch or a loop to find.
Value Generator::sweep(Op op) {
  if (isAmong(op, Sum, LogSumExp))
    return reduction(op);
  if (op == Kth)
    return kth();
  if (op == Reach)
    return reach();
  if (op == Element)
    return element(table());
  if (op == Find)
    return findEach();
  if (op == Search)
    return search();
  if (op == Choose && nesting < kMaxNesting)
    return choose();
  if (op == Loop && nesting < kMaxNesting)
    return loop();
  return make(Count, {dice.oneIn(3) ? subset(segments()) : set()}, kI32);
}
