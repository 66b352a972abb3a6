// Draws sets and tables.

#include "Generator.h"

#include <algorithm>
#include <climits>
#include <utility>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

Value Generator::load(Value matrix) {
  Values operands{matrix,
                  dice.oneIn(10) && !isUpdated(matrix) ? below(3)
                                                       : make(Row, {}, kI32),
                  dice.oneIn(16) ? number(kI64) : integer(dice.between(-9, 9)),
                  dice.oneIn(6) ? position() : integer(INT64_MAX, kI64)};
  return emit({Load, operands}, {matrix.type.as(Form::Set), kI32, kI32})[0];
}

Value Generator::map(Value source, Type type) {
  if (source.type.scalar() == type && dice.oneIn(2))
    return source;
  return emit(
      {Map, {source}, {}, {ofEntry(source, [&] { return number(type); })}},
      {type.as(Form::Set)})[0];
}

Value Generator::best(Value source) {
  budget -= 2;
  Node node{Best, {source, place()}, {}, {}, dice.oneIn(2)};
  node.regions = {ofEntry(source, [&] { return key(); })};
  Value result = emit(std::move(node), {source.type})[0];
  parents[result.id] = source;
  return result;
}

Value Generator::prefix(Value running, Value target) {
  Value result = make(Prefix, {running, target}, running.type.as(Form::Set));
  parents[result.id] = parents[running.id];
  return result;
}

Value Generator::derive(Value source) {
  Op op =
      budget > 0
          ? dice.pick({Slice, Filter, Filter, Filter, Compact, Compact,
                       CompactFew, First, Prefix, Best, Best, BestByEstimate})
          : dice.pick({Slice, Filter, Filter});
  if (op == BestByEstimate && !source.type.isFloat())
    op = Compact;
  if (op == Best)
    return best(source);
  if (op == Prefix) {
    Value running = runningTotal(source);
    return prefix(running, target(totals[running.id]));
  }
  Node node{op, {source}};
  if (op == Slice) {
    node.operands.push_back(dice.oneIn(5) ? position()
                                          : integer(dice.between(-3, 20)));
    node.operands.push_back(
        dice.oneIn(4) ? integer(INT_MAX)
                      : make(Add, {node.operands[1], position()}, kI32));
  } else if (op == Filter) {
    // Most tests hold for all entries or none, and an empty set shows little.
    node.regions = {ofEntry(source, [&] {
      return dice.oneIn(6)
                 ? test()
                 : make(dice.pick({Or, Eq, Ne}), {test(), chance()}, kBool);
    })};
  } else if (op == Compact || op == CompactFew) {
    --budget;
    node.a = op == Compact ? 0 : dice.pick({1, 7, 33, 128, 500});
  } else {
    budget -= op == First ? 1 : 3;
    node.operands.push_back(position());
    node.a = dice.oneIn(2);
    if (op == BestByEstimate)
      node.b = dice.pick({0, 0, 1, 2});
  }
  Value result = emit(std::move(node), {source.type})[0];
  parents[result.id] = source;
  return result;
}

Value Generator::subset(Value source) {
  auto isWithin = [&](Value x) {
    while (x.id != source.id && parents.contains(x.id))
      x = parents[x.id];
    return x.id == source.id;
  };
  Value result =
      *find([&](Value x) { return x.type.form == Form::Set && isWithin(x); });
  for (int steps = dice.pick({0, 1, 1, 2, 3}); steps > 0; --steps)
    result = derive(result);
  return result;
}

Value Generator::segments() {
  --budget;
  Value source = set();
  Op op = source.type.isFloat()
              ? dice.pick({Min, Max})
              : dice.pick({Add, Add, Mul, And, Or, Xor, Min, Max});
  Values operands{
      source, dice.oneIn(5) ? position() : integer(dice.between(-3, 9)),
      dice.oneIn(2) ? extent() : make(Columns, {findForm(Form::Matrix)}, kI32)};
  int size = dice.pick({1 << dice.between(0, 7), 1 << dice.between(0, 7),
                        dice.scaleFree(1, 40), dice.scaleFree(1, 1 << 12)});
  if (dice.oneIn(2))
    operands.push_back(position());
  Value runs =
      make(Segments, operands, source.type, size, static_cast<int>(op));
  if (!dice.oneIn(3))
    expose(runs);
  return runs;
}

Value Generator::listElements(Value table) {
  Value indices =
      make(Range, {integer(std::min(tableSizes[table.id] + 1, kMaxColumns))},
           kI32.as(Form::Set));
  Type type = table.type.scalar();
  Block read = ofEntry(indices, [&] {
    return make(Element, {table, entry[1], constant(type)}, type);
  });
  return emit({Map, {indices}, {}, {read}}, {type.as(Form::Set)})[0];
}

/// Stores a whole set, since its other uses may show little of it.
void Generator::expose(Value set) {
  Type type = set.type.isFloat() ? set.type.scalar() : kI64;
  Block score = ofEntry(set, [&] { return convert(entry[0], type); });
  Value scores = emit({Map, {set}, {}, {score}}, {type.as(Form::Set)})[0];
  emit({Store, {output(type), scores}}, {});
}

/// A set that is no subset of another.
Value Generator::root() {
  Op op =
      dice.pick({Load, Load, Range, Segments, Segments, Tabulate, Tabulate});
  if (op == Segments && budget > 0)
    return segments();
  if (op == Tabulate && budget > 0)
    return listElements(table());
  return op == Load ? load() : make(Range, {extent()}, kI32.as(Form::Set));
}

Value Generator::table(bool ranked) {
  budget -= ranked ? 2 : 1;
  Value source = ranked ? selectable() : set();
  if (source.type.bits > 64)
    source = map(source, elementType());
  Type type = source.type.as(Form::Table);
  int size = dice.pick({dice.scaleFree(1, 64), dice.between(8, 300),
                        dice.scaleFree(1, ranked ? 1024 : 8192)});
  Values tables;
  if (ranked) {
    Value n = dice.oneIn(3) ? integer(size) : position();
    tables = emit({Ranking,
                   {source, n},
                   {},
                   {ofEntry(source, [&] { return key(); })},
                   dice.oneIn(2),
                   size},
                  {type, kI32.as(Form::Table), kI32});
    writeToLog(tables[2]);
    tables.pop_back();
  } else {
    tables = {make(Tabulate, {source}, type, 0, size)};
  }
  for (Value table : tables) {
    tableSizes[table.id] = size;
    if (!dice.oneIn(3))
      expose(listElements(table));
  }
  return dice.pick(tables);
}

/// A set to select from. Most are views of a row, since the compiler has the
/// most methods for those.
Value Generator::selectable() {
  if (capped)
    return *capped;
  return dice.oneIn(4) ? set() : view(load());
}

Value Generator::view(Value row) {
  // With no budget, only views are drawn.
  int saved = std::exchange(budget, 0);
  Value result = subset(dice.oneIn(4) ? map(row, elementType()) : row);
  budget = saved;
  return result;
}

Value Generator::set() {
  Value result = subset(dice.oneIn(3) ? root() : findForm(Form::Set));
  return dice.oneIn(4) ? subset(map(result, numberType())) : result;
}
