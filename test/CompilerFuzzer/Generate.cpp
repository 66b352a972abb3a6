// Grows a program from its outputs: each op asks for operands, which are either
// values in scope or new ops. Operands are drawn in braces or in statements of
// their own, so that the order is the same with every C++ compiler.

#include "Generate.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

constexpr Type kFloats[] = {
    {Kind::Float, 16}, {Kind::Float, 16, true}, kF32, {Kind::Float, 64}};
constexpr int kMaxBudget = 9;
constexpr int kMaxNesting = 3;
constexpr int kMaxExpressionDepth = 3;

namespace {
class Generator {
public:
  explicit Generator(Dice &dice) : dice(dice) {}

  Program run();

private:
  using Test = std::function<bool(Value)>;

  Values emit(Node node, const std::vector<Type> &types);
  Value make(Op op, Values operands, Type type, int64_t a = 0, int64_t b = 0) {
    return emit({op, std::move(operands), {}, {}, a, b}, {type})[0];
  }
  /// A value in scope, more likely a recent one.
  std::optional<Value> find(const Test &test);
  Value findForm(Form form) {
    return *find([&](Value x) { return x.type.form == form; });
  }
  Block region(const std::vector<Type> &types,
               const std::function<Values(const Values &)> &fill);
  Block ofEntry(Value set, const std::function<Value()> &result);

  Type elementType();
  Type numberType();
  Value integer(int64_t n, Type type = kI32) {
    return make(Constant, {}, type, n);
  }
  Value constant(Type type);
  Value convert(Value x, Type type);
  Value number();
  Value number(Type type) { return convert(number(), type); }
  Value leaf();
  Value arithmetic();
  Value gather();
  Value element(Value table);
  Value function(Value x);
  Value sameKind(Value x);
  Value chance();
  Value test();
  Value below(int n);
  Value position();
  Value extent();
  Value key();

  Value load();
  Value root();
  Value segments();
  Value table();
  Value listElements(Value table);
  void expose(Value set);
  Value set();
  Value subset(Value source);
  Value derive(Value source);
  Value map(Value source, Type type);
  Value measure();
  Value sweep();
  Value search();
  Value kth();
  Value choose();
  Value loop();

  Value output(Type type);
  Value declareSink();
  void append(Value sink);
  void statement();
  void statements(int most);
  Block nested(const std::vector<Type> &types,
               const std::function<Values(const Values &)> &fill);

  Dice &dice;
  Program program;
  Block *block = &program.body;
  Values scope;
  /// The score and the index, within a function of an entry.
  Values entry;
  /// For a set, the one of which it is a subset. For a sink, its whole.
  std::map<int, Value> parents;
  std::map<int, int> tableSizes;
  Values storedOutputs;
  Value trace, log;
  int logged = 0;
  /// Roughly how many more sweeps there may be. They dominate compile time.
  int budget = 0;
  int nesting = 0, expressionDepth = 0;
};
} // namespace

//===----------------------------------------------------------------------===//
// Structure
//===----------------------------------------------------------------------===//

Values Generator::emit(Node node, const std::vector<Type> &types) {
  for (Type type : types) {
    node.results.push_back({program.values++, type});
    if (node.op != Constant && node.op != Output && node.op != Trace)
      scope.push_back(node.results.back());
  }
  // An output is declared when it is first needed, but serves the whole kernel.
  std::vector<Node> &nodes = (node.op == Output ? program.body : *block).nodes;
  return nodes.emplace_back(std::move(node)).results;
}

std::optional<Value> Generator::find(const Test &test) {
  Values found;
  std::ranges::copy_if(scope, std::back_inserter(found), test);
  if (found.empty())
    return std::nullopt;
  int last = static_cast<int>(found.size()) - 1;
  return found[std::max({dice.between(0, last), dice.between(0, last)})];
}

Block Generator::region(const std::vector<Type> &types,
                        const std::function<Values(const Values &)> &fill) {
  Block result;
  size_t visible = scope.size();
  for (Type type : types)
    result.arguments.push_back(scope.emplace_back(program.values++, type));
  Block *outer = std::exchange(block, &result);
  int outerDepth = std::exchange(expressionDepth, 0);
  result.yields = fill(result.arguments);
  expressionDepth = outerDepth;
  block = outer;
  scope.resize(visible);
  return result;
}

Block Generator::ofEntry(Value set, const std::function<Value()> &result) {
  return region({set.type.scalar(), kI32}, [&](const Values &arguments) {
    entry = arguments;
    Value yielded = result();
    entry.clear();
    return Values{yielded};
  });
}

Block Generator::nested(const std::vector<Type> &types,
                        const std::function<Values(const Values &)> &fill) {
  ++nesting;
  Block result = region(types, fill);
  --nesting;
  return result;
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

Type Generator::elementType() {
  if (!dice.oneIn(3))
    return dice.pick(kFloats);
  return {dice.pick({Kind::Int, Kind::UInt}), dice.pick({32, 64})};
}

Type Generator::numberType() {
  if (dice.oneIn(3))
    return dice.pick(kFloats);
  return {dice.pick({Kind::Int, Kind::UInt}), dice.pick({16, 32, 32, 64, 128})};
}

Value Generator::constant(Type type) {
  if (type.isFloat()) {
    double x = dice.pick<double>({0, -0.0, 1, -1, 0.5, -0.3, 2.5, 100, 1e-6,
                                  60000, INFINITY, -INFINITY, NAN});
    return integer(static_cast<int64_t>(test::encodeScore(type.element(), x)),
                   type);
  }
  int spare = 64 - std::min(type.bits, 64);
  uint64_t bits =
      dice.pick<uint64_t>({0, 1, 2, 3, 7, static_cast<uint64_t>(type.bits),
                           ~0ULL, ~0ULL >> spare >> 1, 1ULL << 63 >> spare,
                           dice.engine() % 64, dice.engine()});
  bits <<= spare;
  return integer(type.kind == Kind::Int ? static_cast<int64_t>(bits) >> spare
                                        : static_cast<int64_t>(bits >> spare),
                 type);
}

/// Any number as any other, such that most of its bits matter.
Value Generator::convert(Value x, Type type) {
  if (x.type == type)
    return x;
  if (type.isFloat())
    return make(Convert, {x.type.bits > 64 ? convert(x, {x.type.kind, 64}) : x},
                type);
  if (x.type.isFloat()) {
    Type bits{Kind::UInt, x.type.bits};
    if (!dice.oneIn(3))
      return convert(make(dice.pick({Key, ToBits}), {x}, bits, dice.oneIn(2)),
                     type);
    int64_t high = dice.pick({3, 1000, 1 << 24, INT_MAX});
    return convert(make(ToInt, {x}, kI32, dice.oneIn(2) ? ~high : 0, high),
                   type);
  }
  if (x.type.bits > type.bits) {
    Value top =
        make(Shr, {x, integer(x.type.bits - type.bits, x.type)}, x.type);
    x = make(Add, {x, top}, x.type);
  }
  if (x.type.bits != type.bits)
    x = make(Convert, {x}, {x.type.kind, type.bits});
  return x.type == type ? x : make(Reinterpret, {x}, type);
}

Value Generator::leaf() {
  if (!entry.empty() && !dice.oneIn(4))
    return entry[dice.oneIn(3)];
  return *find(
      [](Value x) { return x.type.form == Form::Scalar && x.type != kBool; });
}

Value Generator::number() {
  if (entry.empty() && budget > 0 && dice.oneIn(6))
    return measure();
  if (dice.between(0, kMaxExpressionDepth) <= expressionDepth)
    return leaf();
  ++expressionDepth;
  Value x = arithmetic();
  --expressionDepth;
  return x;
}

/// A second operand for `x`, perhaps of another width.
Value Generator::sameKind(Value x) {
  Type type = numberType();
  if (type.kind != x.type.kind)
    type = x.type;
  return dice.oneIn(3) ? constant(type) : number(type);
}

Value Generator::gather() {
  Value matrix = findForm(Form::Matrix);
  Type type = matrix.type.scalar();
  return make(Gather,
              {matrix, dice.oneIn(3) ? position() : make(Row, {}, kI32),
               entry.empty() || dice.oneIn(2) ? position() : entry[1],
               constant(type)},
              type);
}

Value Generator::element(Value table) {
  Value index =
      !entry.empty() && dice.oneIn(2)
          ? entry[1]
          : make(Sub,
                 {below(std::min(tableSizes[table.id], 300) + 2), integer(1)},
                 kI32);
  Type type = table.type.scalar();
  return make(Element, {table, index, constant(type)}, type);
}

/// One of the functions that are more than an instruction.
Value Generator::function(Value x) {
  if (!x.type.isFloat()) {
    Values operands{convert(x, {Kind::UInt, dice.pick({32, 64})}),
                    number({Kind::UInt, dice.pick({32, 64})})};
    return make(Philox, operands, {Kind::UInt, 64});
  }
  if (dice.oneIn(2))
    return make(Exp, {x}, kF32);
  Type bits{Kind::UInt, x.type.bits};
  Values keys{make(Key, {x}, bits, dice.oneIn(2)),
              make(Key, {number(x.type)}, bits, dice.oneIn(2))};
  return make(ScoreOf, {make(dice.pick({Min, Max}), keys, bits)}, x.type);
}

Value Generator::arithmetic() {
  if (auto table = find([](Value x) { return x.type.form == Form::Table; });
      table && dice.oneIn(3))
    return element(*table);
  if (dice.oneIn(8))
    return gather();
  Value x = dice.oneIn(4) ? number(numberType()) : number();
  if (dice.oneIn(x.type.isFloat() ? 6 : 40))
    return function(x);
  Op op =
      x.type.isFloat()
          ? dice.pick({Negate, Abs, Add, Sub, Mul, Div, Min, Max, Fma, Select})
          : dice.pick({Negate, Not, Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl,
                       Shr, Min, Max, Select, Rank, FromBits, LeadingZeros});
  switch (op) {
  case Negate:
  case Not:
  case Abs:
  case LeadingZeros:
    return make(op, {x}, x.type.promoted());
  case FromBits: {
    int bits = dice.pick({32, 64});
    return make(op, {convert(x, {Kind::UInt, bits})}, {Kind::Float, bits});
  }
  case Rank: {
    int bits = dice.pick({16, 32, 64});
    Values operands{convert(x, {Kind::UInt, bits}),
                    make(And, {number(kI32), integer(INT_MAX)}, kI32)};
    return make(op, operands, {Kind::UInt, bits == 64 ? 128 : 64},
                dice.oneIn(2));
  }
  case Select: {
    Value y = sameKind(x);
    return make(op, {test(), x, y},
                x.type == y.type ? x.type : commonType({x, y}));
  }
  default:
    Values operands{x, sameKind(x)};
    if (op == Fma)
      operands.push_back(sameKind(x));
    return make(op, operands, commonType(operands));
  }
}

Value Generator::chance() {
  Values operands{below(dice.pick({2, 3, 8})), integer(1)};
  return make(dice.pick({Eq, Ne, Ne}), operands, kBool);
}

Value Generator::test() {
  if (dice.oneIn(5)) {
    Op op = dice.pick({Not, And, Or});
    return make(op, op == Not ? Values{test()} : Values{test(), test()}, kBool);
  }
  if (dice.oneIn(3))
    return chance();
  Value x = number();
  Values operands{x, sameKind(x)};
  return make(dice.pick({Eq, Ne, Lt, Le, Gt, Ge, Lt, Le, Gt, Ge}), operands,
              kBool);
}

/// Spreads a number over [0, n).
Value Generator::below(int n) {
  Value mixed = number(kU32);
  if (!entry.empty() && !dice.oneIn(4))
    mixed = make(Add, {mixed, convert(entry[1], kU32)}, kU32);
  mixed = make(Mul, {mixed, integer(0x9E3779B1, kU32)}, kU32);
  mixed = make(Shr, {mixed, integer(12, kU32)}, kU32);
  return convert(make(Rem, {mixed, integer(n, kU32)}, kU32), kI32);
}

/// A count or a column, mostly of a size that matters to a row.
Value Generator::position() {
  int scale = dice.pick({4, 40, 40, 150, 150, 700});
  switch (dice.between(0, 9)) {
  case 0:
    return number(kI32);
  case 1:
  case 2:
  case 3:
    return make(Sub, {below(scale), integer(1)}, kI32);
  case 4: {
    Value columns = make(Columns, {findForm(Form::Matrix)}, kI32);
    return make(dice.pick({Sub, Div}), {columns, integer(dice.between(1, 3))},
                kI32);
  }
  default:
    return integer(dice.between(0, scale));
  }
}

/// A position that a set may be as large as.
Value Generator::extent() {
  return make(Min, {position(), integer(kMaxColumns)}, kI32);
}

Value Generator::key() {
  // The compiler looks through such a key, and compares the floats themselves.
  if (Value score = entry[0]; score.type.isFloat() && dice.oneIn(2)) {
    Type bits{Kind::UInt, score.type.bits};
    Value rising = make(Key, {score}, bits, dice.oneIn(2));
    return dice.oneIn(3) ? rising : make(Not, {rising}, bits);
  }
  Type type{Kind::UInt, dice.pick({16, 32, 64, 128})};
  if (dice.oneIn(4))
    return convert(below(dice.pick({1, 3, 40})), type);
  if (type.bits < 128)
    return number(type);
  // Few numbers are that wide, so two make one.
  Values high{dice.oneIn(2) ? number(type) : convert(below(5), type),
              integer(dice.pick({64, 64, 96, 125}), type)};
  return make(Xor, {make(Shl, high, type), number(type)}, type);
}

//===----------------------------------------------------------------------===//
// Sets
//===----------------------------------------------------------------------===//

Value Generator::load() {
  Value matrix = findForm(Form::Matrix);
  Values operands{matrix, dice.oneIn(10) ? below(3) : make(Row, {}, kI32),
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

Value Generator::derive(Value source) {
  Op op = budget > 0
              ? dice.pick({Slice, Filter, Filter, Filter, Compact, Compact,
                           CompactFew, First, Best, BestByEstimate})
              : dice.pick({Slice, Filter, Filter});
  if (op == BestByEstimate && !source.type.isFloat())
    op = Compact;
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
    if (op == Best)
      node.regions = {ofEntry(source, [&] { return key(); })};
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

Value Generator::table() {
  bool ranked = dice.oneIn(2);
  budget -= ranked ? 2 : 1;
  Value source = set();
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
    emit({Write, {log, integer(logged++), convert(tables[2], kI64)}}, {});
    tables.pop_back();
  } else {
    tables = {make(Tabulate, {source}, type, 0, size)};
  }
  for (Value table : tables) {
    tableSizes[table.id] = size;
    if (dice.oneIn(2))
      expose(listElements(table));
  }
  return dice.pick(tables);
}

Value Generator::set() {
  Value result = subset(dice.oneIn(3) ? root() : findForm(Form::Set));
  return dice.oneIn(4) ? subset(map(result, numberType())) : result;
}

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

//===----------------------------------------------------------------------===//
// Control flow and outputs
//===----------------------------------------------------------------------===//

Value Generator::choose() {
  Type type = numberType();
  auto branch = [&] {
    return nested({}, [&](const Values &) {
      statements(1);
      return Values{convert(budget > 0 ? measure() : number(), type)};
    });
  };
  return emit({Choose, {test()}, {}, {branch(), branch()}}, {type})[0];
}

Value Generator::loop() {
  Value trips = dice.oneIn(2) ? below(4) : integer(dice.between(2, 3));
  Values initial{integer(0), number()};
  std::vector<Type> types{kI32, initial[1].type};
  Block head = nested(types, [&](const Values &state) {
    Value more = make(Lt, {state[0], trips}, kBool);
    return Values{dice.oneIn(4) ? make(And, {more, test()}, kBool) : more};
  });
  Block body = nested(types, [&](const Values &state) {
    statements(2);
    Values terms{state[1],
                 convert(budget > 0 ? measure() : number(), types[1])};
    return Values{make(Add, {state[0], integer(1)}, kI32),
                  convert(make(Add, terms, commonType(terms)), types[1])};
  });
  return emit({Loop, initial, {}, {head, body}}, types)[1];
}

Value Generator::output(Type type) {
  return make(Output, {}, type.as(Form::Matrix), dice.oneIn(4));
}

void Generator::append(Value sink) {
  --budget;
  emit({Append, {sink, subset(parents[sink.id])}}, {});
}

Value Generator::declareSink() {
  Value whole = dice.oneIn(2) ? set() : findForm(Form::Set);
  bool sorted = dice.oneIn(3);
  Node node{Sink, {whole}, {}, {}, dice.between(0, 9)};
  Type type = sorted || !dice.oneIn(4) ? dice.pick({kI32, kI64}) : kF32;
  node.operands.insert(node.operands.end(), {output(type), integer(0, type)});
  for (int more = dice.between(0, 2); more > 0; --more) {
    type = elementType();
    node.operands.insert(node.operands.end(), {output(type), constant(type)});
    node.regions.push_back(ofEntry(whole, [&] { return number(type); }));
  }
  Value sink = emit(std::move(node), {whole.type.as(Form::Sink)})[0];
  parents[sink.id] = whole;
  if (sorted)
    emit({Sort,
          {sink, whole},
          {},
          {ofEntry(whole, [&] { return key(); })},
          dice.oneIn(2)},
         {});
  if (dice.oneIn(4))
    emit({Expand,
          {sink, integer(0, kI32), integer(0, kI32)},
          {},
          {},
          dice.between(1, 5)},
         {});
  return sink;
}

void Generator::statement() {
  Op op = dice.pick({Append, Append, Append, Store, Store, Write, Write, Write,
                     Note, When, When, When, Loop});
  auto sink = find([](Value x) { return x.type.form == Form::Sink; });
  if (op == Note) {
    emit({Note, {trace}, {}, {}, dice.between(1, 99)}, {});
  } else if (op == When && nesting < kMaxNesting) {
    auto branch = [&] {
      return nested({}, [&](const Values &) {
        statements(3);
        return Values();
      });
    };
    emit({When, {test()}, {}, {branch(), branch()}}, {});
  } else if (op == Loop && nesting < kMaxNesting) {
    loop();
  } else if (op == Append && sink) {
    append(*sink);
  } else {
    if (storedOutputs.empty() || dice.oneIn(2))
      storedOutputs.push_back(output(elementType()));
    Value matrix = dice.pick(storedOutputs);
    Type type = matrix.type.scalar();
    if (op == Store) {
      --budget;
      emit({Store, {matrix, map(set(), type)}}, {});
    } else {
      emit({Write, {matrix, below(8), convert(measure(), type)}}, {});
    }
  }
}

void Generator::statements(int most) {
  for (int n = dice.between(most / 2, most); n > 0 && budget > 0; --n)
    statement();
}

Program Generator::run() {
  for (int n = dice.between(1, 2); n > 0; --n) {
    Type type = elementType();
    Value matrix = make(Input, {}, type.as(Form::Matrix), dice.oneIn(4));
    make(Rows, {matrix}, kI32);
  }
  Type type = elementType();
  make(Op::Argument, {}, type.promoted());
  trace = make(Trace, {}, kI32.as(Form::Matrix));
  log = make(Output, {}, kI64.as(Form::Matrix), false, 2 * kMaxBudget);
  gather();
  load();
  // A sink's functions may then read it, long after it was made.
  if (dice.oneIn(5))
    table();
  budget = 2;
  for (int sinks = dice.pick({0, 1, 1, 2}); sinks > 0; --sinks)
    if (Value sink = declareSink(); !dice.oneIn(3))
      append(sink);
  budget = dice.between(1, kMaxBudget);
  do
    statement();
  while (budget > 0);
  removeDeadNodes(program);
  return program;
}

Program fuzz::generateProgram(Dice &dice) { return Generator(dice).run(); }
