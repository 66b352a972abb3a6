// Draws the scalars that take a sweep to find.

#include "Generator.h"

#include <climits>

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

/// Mixes the entries in a few places of one order. Most are of a row, since the
/// compiler has the most methods for those.
Value Generator::kth() {
  budget -= 2;
  Value source = dice.oneIn(3) ? set() : subset(load());
  Node node{Kth, {source}};
  std::vector<Type> types;
  for (int places = dice.pick({1, 1, 2, 3}); places > 0; --places) {
    node.operands.push_back(position());
    types.insert(types.end(), {source.type.scalar(), kI32});
  }
  node.a = dice.oneIn(2);
  node.regions = {ofEntry(source, [&] {
    Value any = key();
    return any.type.bits > 64 ? convert(any, {Kind::UInt, 64}) : any;
  })};
  Values found = emit(std::move(node), types);
  scope.resize(scope.size() - found.size());
  Value mixed = integer(0, kI64);
  for (size_t i = 0; i < found.size(); i += 2) {
    Value exists = make(Ge, {found[i + 1], integer(0)}, kBool);
    Value other = constant(found[i].type);
    Value score = make(Select, {exists, found[i], other}, found[i].type);
    for (Value part : {score, found[i + 1]})
      mixed = make(
          Add, {make(Mul, {mixed, integer(1025)}, kI64), convert(part, kI64)},
          kI64);
  }
  return mixed;
}

/// Writes most measures to the log, where nothing can mask an error in one.
Value Generator::measure() {
  --budget;
  Value x = sweep();
  if (!dice.oneIn(3))
    emit({Write, {log, integer(logged++), convert(x, kI64)}}, {});
  return x;
}

/// A number that takes a sweep, a branch or a loop to find.
Value Generator::sweep() {
  Op op = dice.pick({Count, Count, Sum, Minimum, Maximum, Search, Search,
                     Element, Element, Kth, Kth, Choose, Loop});
  if (op == Kth)
    return kth();
  if (op == Element)
    return element(table());
  if (op == Search)
    return search();
  if (op == Choose && nesting < kMaxNesting)
    return choose();
  if (op == Loop && nesting < kMaxNesting)
    return loop();
  Value source = dice.oneIn(3) ? subset(segments()) : set();
  if (!isAmong(op, Sum, Maximum))
    return make(Count, {source}, kI32);
  Type type = source.type.scalar();
  while (type.isFloat())
    type = numberType();
  return make(op, {map(source, type)}, type);
}
