// Grows a program from its outputs: each op asks for operands, which are either
// values in scope or new ops. Operands are drawn in braces or in statements of
// their own, so that the order is the same with every C++ compiler.

#ifndef TOPK_TEST_COMPILERFUZZER_GENERATOR_H
#define TOPK_TEST_COMPILERFUZZER_GENERATOR_H

#include "Generate.h"

#include <map>
#include <optional>

namespace topk::fuzz {

/// Of branches and loops.
inline constexpr int kMaxNesting = 3;

class Generator {
public:
  explicit Generator(Dice &dice) : dice(dice) {}

  Program run(uint32_t turn);

private:
  using Test = std::function<bool(Value)>;

  // Generate.cpp
  void takeTurn(uint32_t turn);
  void endWithGroups();
  Values emit(Node node, const std::vector<Type> &types);
  Value make(Op op, Values operands, Type type, int64_t a = 0, int64_t b = 0) {
    return emit({op, std::move(operands), {}, {}, a, b}, {type})[0];
  }
  /// A value in scope, more likely a recent one.
  std::optional<Value> find(const Test &test);
  bool isUpdated(Value x) const { return updated && x.id == updated->id; }
  Value findForm(Form form) {
    return *find([&](Value x) { return x.type.form == form; });
  }
  Block region(const std::vector<Type> &types,
               const std::function<Values(const Values &)> &fill);
  Block ofEntry(Value set, const std::function<Value()> &result);
  Block nested(const std::vector<Type> &types,
               const std::function<Values(const Values &)> &fill);

  // GenerateScalars.cpp
  Type elementType();
  Type matrixType();
  Type floatType();
  Type numberType();
  Value integer(int64_t n, Type type = kI32) {
    return make(Op::Constant, {}, type, n);
  }
  Value real(double x, Type type);
  Value constant(Type type);
  Value literal(Type type);
  Value convert(Value x, Type type);
  Value number();
  Value number(Type type) { return convert(number(), type); }
  Value leaf();
  Value arithmetic();
  Value gather();
  Value element(Value table);
  Value lookUp(Value table);
  Value function(Op op, Value x);
  Value function(Value x);
  Value sameKind(Value x);
  Value chance();
  Value test();
  Value below(int n);
  Value position();
  Value extent();
  Value place();

  // GenerateKeys.cpp
  Value plainKey();
  Value joinedKey();
  Value key();
  Value narrowKey();
  Value weight();

  // GenerateSets.cpp
  Value load(Value matrix);
  Value load() { return load(findForm(Form::Matrix)); }
  Value root();
  Value segments();
  Value table(bool ranked);
  Value table() { return table(dice.oneIn(2)); }
  Value listElements(Value table);
  void expose(Value set);
  Value set();
  Value selectable();
  Value view(Value row);
  Value best(Value source);
  Value prefix(Value running, Value target);
  Value subset(Value source);
  Value derive(Value source);
  Value map(Value source, Type type);

  // GenerateMeasures.cpp
  Value measure();
  Value sweep(Op op);
  void writeToLog(Value x);
  Value search();
  Value mix(const Values &numbers);
  Value kth(Value source);
  Value kth() { return kth(selectable()); }
  Value reduction(Op op);
  Value reduction(Op op, Value source);
  Value scale();
  Value runningTotal(Value source, bool byIndex = false);
  Value target(Value total);
  Value reach();
  Value findEach();
  Value shareRead();

  // GenerateScreens.cpp
  Value maskBit(Value mask);
  Value isListed();
  Value perhapsJoin(Value test);
  Value applyMask(Value x, Value mask);
  Value wrapInBound(Value x);
  Value cap(Value ceiling);
  Value capRow(Value row);
  Value keepHigh(Value scores);
  void screen();

  // GenerateStatements.cpp
  void when(const std::function<void()> &fill);
  Value choose();
  Value loop(const std::function<void()> &fill = {});
  Value output(Type type);
  Value declareSink();
  void append(Value sink);
  void update();
  void group();
  void statement();
  void statements(int most);

  Dice &dice;
  Program program;
  Block *block = &program.body;
  Values scope;
  /// The score and the index, within a function of an entry.
  Values entry;
  /// For a set, the one of which it is a subset. For a sink, its whole, and for
  /// a running total, its set.
  std::map<int, Value> parents;
  std::map<int, int> tableSizes;
  /// For a running total, the weight of its set.
  std::map<int, Value> totals;
  Values storedOutputs;
  Value trace, log;
  /// The matrix that is updated in place, if there is one.
  std::optional<Value> updated;
  /// Whether the set that is being drawn will be stored to that matrix, and so
  /// cannot gather from it.
  bool isUpdating = false;
  /// While it is set, selections take this set, and mostly its highest scores.
  std::optional<Value> capped;
  int logged = 0;
  /// Roughly how many more sweeps there may be. They dominate compile time.
  int budget = 0;
  int nesting = 0, expressionDepth = 0;
};

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_GENERATOR_H
