#include "Binding.h"

#include "topk/Support/Error.h"

#include <cfloat>
#include <cmath>
#include <utility>

using namespace topk;
using std::to_string;
using enum Formula::Relation;

constexpr std::array<const char *, 2> kAxes = {"rows", "columns"};

Binder::Binder(Signature described) : signature(std::move(described)) {
  std::map<std::string, int> slots = {{"", kNoName},
                                      {std::string(kExtentOfK), kNameOfK}};
  auto toRule = [&](const Extent &extent) {
    Formula formula = toFormula(extent).value_or(Formula{});
    int slot = slots.emplace(formula.name, slots.size()).first->second;
    return Rule{formula, slot};
  };
  for (const Parameter &parameter : signature.parameters)
    rules.push_back({toRule(parameter.rows), toRule(parameter.columns)});
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

void Binding::refuseExtent(uint8_t axis, int32_t actual,
                           const std::string &wanted) const {
  if (actual < 0)
    refuse(next().name,
           "has a negative extent: " + to_string(actual) + " " + kAxes[axis]);
  refuse(next().name, "has " + to_string(actual) + " " + kAxes[axis] +
                          ", but must have " + wanted);
}

/// Gives the rule's name the value for which the rule holds.
void Binding::defineExtent(uint8_t axis, int32_t actual) {
  const Binder::Rule &rule = binder.rules[count][axis];
  auto ofMatrix = [&] { return kAxes[axis] + (" of " + next().name); };
  bool isK = rule.slot == Binder::kNameOfK;
  if (isK && actual < 1)
    refuse("k", "(the " + ofMatrix() + ") must be at least 1, but is " +
                    to_string(actual));

  int64_t multiple = int64_t{actual} - rule.offset;
  // A division would show in the time of a launch.
  int64_t value = rule.factor == 1 ? multiple : multiple / rule.factor;
  if (value < (isK ? 1 : 0) || value * rule.factor != multiple) {
    if (!rule.option.empty() && rule.offset == 0 && actual > 0)
      refuse(rule.option, "must divide the " + to_string(actual) + " " +
                              ofMatrix() + ", but is " +
                              to_string(rule.factor));
    refuseExtent(axis, actual,
                 std::get<std::string>(axis ? next().columns : next().rows) +
                     " for a whole " + rule.name +
                     (isK ? " of at least 1" : ""));
  }
  named[rule.slot] = {static_cast<int32_t>(value), static_cast<uint8_t>(count),
                      axis};
  isNamed |= uint64_t{1} << rule.slot;
  if (isK)
    extents.k = named[rule.slot].value;
}

void Binding::checkExtent(uint8_t axis, int32_t actual) {
  const Binder::Rule &rule = binder.rules[count][axis];
  bool hasValue = isNamed >> rule.slot & 1;
  int64_t wanted = rule.offset;
  if (hasValue)
    wanted += int64_t{named[rule.slot].value} * rule.factor;
  else if (rule.slot != Binder::kNoName && rule.relation == Equal)
    return defineExtent(axis, actual);
  else if (rule.slot != Binder::kNoName && actual >= 0)
    return; // The bound is an extent of a matrix that was left out.

  if (actual == wanted || (rule.relation == AtLeast && actual > wanted) ||
      (rule.relation == AtMost && actual >= 0 && actual < wanted))
    return;
  constexpr std::array kRelations = {"", "at least ", "at most "};
  std::string text = kRelations[static_cast<int>(rule.relation)];
  text += to_string(wanted);
  if (hasValue) {
    const Named &first = named[rule.slot];
    text += std::string(" to match the ") + kAxes[first.axis] + " of " +
            binder.signature.parameters[first.parameter].name;
  }
  if (!rule.option.empty())
    text += ", given " + rule.option;
  refuseExtent(axis, actual, text);
}

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

void Binding::addMatrix(const MatrixRef &matrix) {
  const Parameter &parameter = next();
  MatrixArgument argument{{}, byteSize(parameter.type), parameter.isWritten()};
  // A pointer with no extents is a mistake rather than an absent matrix.
  if (parameter.optional && !matrix.data && isEmpty(matrix))
    return push(argument);

  argument.matrix = matrix;
  checkExtent(0, matrix.rows);
  checkExtent(1, matrix.columns);
  matrices.add(parameter.name.c_str(), argument, parameter.strided);
  if (!std::exchange(hasMatrix, true)) {
    extents.rows = matrix.rows;
    extents.columns = matrix.columns;
  }
  push(argument);
}

void Binding::addInteger(int64_t integer) {
  if (next().type == ElementType::I64)
    return push(integer);
  if (!std::in_range<int32_t>(integer))
    refuse(next().name,
           "is " + to_string(integer) + ", which does not fit i32");
  push(static_cast<int32_t>(integer));
}

void Binding::addReal(double real) {
  if (next().type == ElementType::F64)
    return push(real);
  if (std::isfinite(real) && std::abs(real) > FLT_MAX)
    refuse(next().name, "is too large for f32");
  push(static_cast<float>(real));
}

std::span<const Argument> Binding::finish(int32_t capacity) {
  if (capacity < 0)
    refuse("capacity", "must not be negative, but is " + to_string(capacity));
  std::construct_at(&list[count], capacity);
  std::construct_at(&list[count + 1], extents.rows);
  return {list, count + 2};
}
