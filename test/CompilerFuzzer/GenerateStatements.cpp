// Draws branches, loops, and what writes the outputs.

#include "Generator.h"

#include <utility>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

/// A branch with what `fill` draws in one arm, and any statements in the other.
void Generator::when(const std::function<void()> &fill) {
  auto arm = [&](const std::function<void()> &draw) {
    return nested({}, [&](const Values &) {
      draw();
      return Values();
    });
  };
  Node node{When, {test()}, {}, {arm(fill), arm([&] { statements(3); })}};
  if (dice.oneIn(2))
    std::swap(node.regions[0], node.regions[1]);
  node.a = dice.oneIn(2);
  emit(std::move(node), {});
}

Value Generator::choose() {
  Type type = numberType();
  auto branch = [&] {
    return nested({}, [&](const Values &) {
      statements(1);
      return Values{convert(budget > 0 ? measure() : number(), type)};
    });
  };
  Node node{Choose, {test()}, {}, {branch(), branch()}, dice.oneIn(2)};
  if (dice.oneIn(3))
    node.regions[dice.oneIn(2)] =
        nested({}, [&](const Values &) { return Values{literal(type)}; });
  return emit(std::move(node), {type})[0];
}

/// Its body starts with what `fill` draws.
Value Generator::loop(const std::function<void()> &fill) {
  Value trips = dice.oneIn(2) ? below(4) : integer(dice.between(2, 3));
  Values initial{integer(0), number()};
  std::vector<Type> types{kI32, initial[1].type};
  Block head = nested(types, [&](const Values &state) {
    Value more = make(Lt, {state[0], trips}, kBool);
    return Values{dice.oneIn(4) ? make(And, {more, test()}, kBool) : more};
  });
  Block body = nested(types, [&](const Values &state) {
    if (fill)
      fill();
    statements(2);
    Values terms{state[1],
                 convert(budget > 0 ? measure() : number(), types[1])};
    return Values{make(Add, {state[0], integer(1)}, kI32),
                  convert(make(Add, terms, commonType(terms)), types[1])};
  });
  return emit({Loop, initial, {}, {head, body}}, types)[1];
}

Value Generator::output(Type type) {
  type.form = Form::Matrix;
  return make(Output, {}, type, dice.oneIn(4));
}

void Generator::append(Value sink) {
  --budget;
  // The compiler appends the winners of a `best` as it finds them.
  Value whole = parents[sink.id];
  emit({Append, {sink, dice.oneIn(3) ? best(whole) : subset(whole)}}, {});
}

Value Generator::declareSink() {
  Value whole = dice.oneIn(2) ? set() : findForm(Form::Set);
  bool sorted = dice.oneIn(3);
  // Drawing a factor may emit statements, and none may append to the sink yet.
  std::optional<Value> factor;
  if (dice.oneIn(5))
    factor = make(Sub, {below(7), integer(1)}, kI32);
  Node node{Sink, {whole}, {}, {}, dice.between(0, 9)};
  Type type = sorted || !dice.oneIn(4) ? dice.pick({kI32, kI64}) : kF32;
  node.operands.insert(node.operands.end(), {output(type), integer(0, type)});
  for (int more = dice.between(0, 2); more > 0; --more) {
    Value matrix = output(matrixType());
    type = matrix.type.scalar();
    node.operands.insert(node.operands.end(), {matrix, constant(type)});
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
  if (factor || dice.oneIn(6)) {
    Values operands{sink, integer(0), integer(0)};
    if (factor)
      operands.push_back(*factor);
    emit({Expand, operands, {}, {}, dice.between(1, 5)}, {});
  }
  return sink;
}

/// Writes the matrix that is updated in place, in the ways that the language
/// allows: stores of sets from one load of it, then writes that do not read it.
void Generator::update() {
  isUpdating = true;
  Type type = updated->type.scalar();
  auto store = [&](Value whole) {
    Value source = dice.oneIn(4) ? best(whole) : subset(whole);
    if (dice.oneIn(4)) {
      Block fill = ofEntry(source, [&] { return literal(type); });
      source = emit({Map, {source}, {}, {fill}}, {type.as(Form::Set)})[0];
      // Only the store gives these scores their width.
      scope.pop_back();
    } else {
      source = map(source, type);
    }
    emit({Store, {*updated, source}}, {});
  };
  Value own = load(*updated);
  for (int stores = dice.pick({1, 1, 2, 3}); stores > 0; --stores)
    store(own);
  if (dice.oneIn(4))
    store(make(Range, {extent()}, kI32.as(Form::Set)));
  isUpdating = false;
  if (dice.oneIn(3))
    emit({Write, {*updated, below(8), number(type)}}, {});
}

/// Writes groups, and shows where they are.
void Generator::group() {
  Value source = set();
  int bins = dice.pick({1, 32, dice.between(2, 70), dice.scaleFree(2, 1200)});
  Value blockSize = dice.oneIn(2) ? integer(dice.scaleFree(1, 40)) : position();
  Node node{Group, {source, blockSize}, {}, {}, bins};
  node.regions = {ofEntry(
      source, [&] { return make(Sub, {below(bins + 2), integer(1)}, kI32); })};
  int outputs = dice.between(1, 3);
  node.b = dice.between(0, outputs - 1);
  for (int i = 0; i < outputs; ++i) {
    // The second may be a matrix that other statements write too.
    Value matrix = i == 1 && !storedOutputs.empty() && dice.oneIn(2)
                       ? dice.pick(storedOutputs)
                       : output(i == 0 ? kI32 : matrixType());
    Type type = matrix.type.scalar();
    node.operands.insert(node.operands.end(), {matrix, constant(type)});
    // The index tells the entries apart, and so shows their order.
    node.regions.push_back(
        ofEntry(source, [&] { return i == 0 ? entry[1] : number(type); }));
  }
  Values results = emit(std::move(node), {kI32, kI32.as(Form::Table)});
  tableSizes[results[1].id] = bins + 1;
  writeToLog(results[0]);
  if (dice.oneIn(2))
    expose(listElements(results[1]));
}

void Generator::statement() {
  Op op = dice.pick({Append, Append, Append, Store, Store, Write, Write, Write,
                     Note, When, When, When, Loop});
  auto sink = find([](Value x) { return x.type.form == Form::Sink; });
  if (op == Note) {
    emit({Note, {trace}, {}, {}, dice.between(1, 99)}, {});
  } else if (op == When && nesting < kMaxNesting) {
    when([&] { statements(3); });
  } else if (op == Loop && nesting < kMaxNesting) {
    loop();
  } else if (op == Append && sink) {
    append(*sink);
  } else {
    if (storedOutputs.empty() || dice.oneIn(2))
      storedOutputs.push_back(output(matrixType()));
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
