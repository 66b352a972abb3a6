// The outline of a program, and the scopes of its values.

#include "Experiment.h"
#include "Generator.h"

#include <algorithm>
#include <utility>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

constexpr int kMaxBudget = 7, kLogColumns = 24;

Values Generator::emit(Node node, const std::vector<Type> &types) {
  for (Type type : types) {
    node.results.push_back({program.values++, type});
    if (!isAmong(node.op, Output, Trace) &&
        !isAmong(node.op, Constant, Literal))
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

/// The methods also take turns, and each of these must meet each of them. The
/// selections therefore slip by one in each round of the methods.
void Generator::takeTurn(uint32_t turn) {
  constexpr Op kSelections[] = {Best, Ranking, Kth};
  constexpr Op kMeasures[] = {Sum,       Minimum, Reach, Maximum,
                              LogSumExp, Mean,    Reach, SumExp};
  Op selection =
      kSelections[(turn + turn / kMethods.size()) % std::size(kSelections)];
  if (selection == Best)
    expose(best(selectable()));
  else if (selection == Ranking)
    table(/*ranked=*/true);
  else
    writeToLog(kth());
  writeToLog(sweep(kMeasures[turn % std::size(kMeasures)]));

  auto op = static_cast<Op>(static_cast<int>(Floor) + turn % kFunctions);
  Value source = load();
  Block apply = ofEntry(source, [&] {
    Value x = entry[0];
    return function(op, x.type.isFloat() ? x : number(floatType()));
  });
  Type type = apply.yields[0].type.as(Form::Set);
  expose(emit({Map, {source}, {}, {apply}}, {type})[0]);
}

/// It leaves the dice as they were, so that a seed's schedule and launches do
/// not depend on it.
void Generator::endWithGroups() {
  test::Random before = dice.engine;
  dice.engine.seed(dice.engine());
  budget = 1;
  if (dice.oneIn(3))
    when([&] { group(); });
  else
    group();
  statements(2);
  dice.engine = before;
}

Program Generator::run(uint32_t turn) {
  for (int n = dice.between(1, 2); n > 0; --n) {
    Type type = matrixType();
    make(Rows, {make(Input, {}, type, dice.oneIn(4))}, kI32);
  }
  if (dice.oneIn(3)) {
    Type type = matrixType();
    updated = make(Updated, {}, type, dice.oneIn(4));
  }
  Type type = elementType();
  make(Op::Argument, {}, type.promoted());
  trace = make(Trace, {}, kI32.as(Form::Matrix));
  log = make(Output, {}, kI64.as(Form::Matrix), false, kLogColumns);
  if (dice.oneIn(4))
    emit({FollowSelections, {trace}}, {});
  gather();
  load();
  // A sink's functions may then read it, long after it was made.
  if (dice.oneIn(5))
    table();
  budget = 2;
  for (int sinks = dice.pick({0, 1, 1, 2}); sinks > 0; --sinks)
    if (Value sink = declareSink(); !dice.oneIn(3))
      append(sink);
  if (updated) {
    budget = dice.between(0, 3);
    update();
  }
  budget = 1;
  if (dice.oneIn(3))
    when([&] { takeTurn(turn); });
  else
    takeTurn(turn);
  // By chance alone, a short campaign would seldom have these in a loop.
  budget = 0;
  if (turn % 8 == 0)
    loop([&] {
      writeToLog(turn % 16 == 0 ? reach() : findEach());
      expose(segments());
    });
  bool screens = turn % 5 < 2;
  if (screens)
    screen();
  budget = dice.between(1, turn % 8 == 0 || screens ? 1 : kMaxBudget);
  do
    statement();
  while (budget > 0);
  if (turn % 3 == 0)
    endWithGroups();
  removeDeadNodes(program);
  return program;
}

Program fuzz::generateProgram(uint32_t turn, Dice &dice) {
  return Generator(dice).run(turn);
}
