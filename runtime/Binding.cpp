#include "Binding.h"

#include "Api.h"
#include "KernelPlanner.h"
#include "Validation.h"
#include "topk/Support/Spelling.h"

#include <cfloat>
#include <cmath>
#include <utility>

using namespace topk;
using std::to_string;
using Role = Parameter::Role;

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

/// The argument of each parameter.
using Matches = std::array<const topk_argument *, kMaxKernelArguments>;

static std::string listParameters(const Signature &signature) {
  std::string names;
  for (const Parameter &parameter : signature.parameters)
    names += (names.empty() ? "" : ", ") + parameter.name;
  return signature.name + " takes " + names;
}

static Matches matchNames(const Signature &signature,
                          std::span<const topk_argument> given) {
  const std::vector<Parameter> &parameters = signature.parameters;
  Matches matches{};
  for (const topk_argument &argument : given) {
    if (!argument.name)
      refuse("arguments",
             "has no name at index " + to_string(&argument - given.data()));
    std::string_view name = argument.name;
    size_t at = 0;
    while (at < parameters.size() && parameters[at].name != name)
      ++at;
    if (at == parameters.size())
      refuse(argument.name, "is no parameter: " + listParameters(signature));
    if (matches[at])
      refuse(argument.name, "is given twice");
    matches[at] = &argument;
  }
  for (size_t at = 0; at < parameters.size(); ++at)
    if (!matches[at])
      refuse(parameters[at].name.c_str(),
             "is missing: " + listParameters(signature));
  return matches;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

static void checkType(const Parameter &parameter, const topk_argument &given,
                      ElementType otherwise) {
  ElementType type = api::readType(given.name, given.type, otherwise);
  if (type != parameter.type)
    refuse(given.name, "must be of " + spell(parameter.type) + ", but is of " +
                           spell(type));
}

static Argument readScalar(const Parameter &parameter,
                           const topk_argument &given) {
  bool isReal = isFloat(parameter.type);
  // A value in the wrong field would otherwise be taken for 0.
  if (api::isGiven(given.matrix) ||
      (isReal ? given.integer != 0 : given.real != 0))
    refuse(given.name, "is a scalar of " + spell(parameter.type) +
                           ", so it must set only `" +
                           (isReal ? "real`" : "integer`"));
  checkType(parameter, given, parameter.type);
  switch (parameter.type) {
  case ElementType::I64:
    return given.integer;
  case ElementType::F64:
    return given.real;
  case ElementType::I32:
    if (given.integer < INT32_MIN || given.integer > INT32_MAX)
      refuse(given.name,
             "is " + to_string(given.integer) + ", which does not fit i32");
    return static_cast<int32_t>(given.integer);
  default:
    if (std::isfinite(given.real) && std::abs(given.real) > FLT_MAX)
      refuse(given.name, "is too large for f32");
    return static_cast<float>(given.real);
  }
}

static MatrixArgument readMatrix(const Parameter &parameter,
                                 const topk_argument &given) {
  if (given.integer != 0 || given.real != 0)
    refuse(given.name, "is a matrix, so it must set only `matrix`");
  checkType(parameter, given,
            isFloat(parameter.type) ? ElementType::F32 : ElementType::I32);
  return {api::readMatrix(given.name, given.matrix), byteSize(parameter.type),
          parameter.isWritten()};
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

namespace {
/// Gives each named extent the value that it first has.
class Extents {
public:
  void check(const char *matrix, const char *axis, const Extent &wanted,
             int32_t actual) {
    if (const auto *fixed = std::get_if<int32_t>(&wanted);
        fixed && actual != *fixed)
      mismatch(matrix, axis, actual, *fixed, "");
    const auto *name = std::get_if<std::string>(&wanted);
    if (!name)
      return;
    for (const Named &first : std::span(named).first(count)) {
      if (*first.name != *name)
        continue;
      if (actual != first.value)
        mismatch(matrix, axis, actual, first.value,
                 std::string(" to match the ") + first.axis + " of " +
                     first.matrix);
      return;
    }
    named[count++] = {name, matrix, axis, actual};
    if (*name != kExtentOfK)
      return;
    if (actual < 1)
      refuse("k", std::string("(the ") + axis + " of " + matrix +
                      ") must be at least 1, but is " + to_string(actual));
    k = actual;
  }

  int32_t k = 0;

private:
  [[noreturn]] static void mismatch(const char *matrix, const char *axis,
                                    int32_t actual, int32_t wanted,
                                    const std::string &reason) {
    refuse(matrix, "has " + to_string(actual) + " " + axis +
                       ", but must have " + to_string(wanted) + reason);
  }

  struct Named {
    const std::string *name;
    const char *matrix, *axis;
    int32_t value;
  };
  std::array<Named, 2 * kMaxKernelArguments> named;
  size_t count = 0;
};
} // namespace

Binding::Binding(const Signature &signature,
                 std::span<const topk_argument> given, int32_t capacity) {
  Matches matches = matchNames(signature, given);
  Extents named;
  Matrices matrices;
  bool isFirst = true;
  for (const Parameter &parameter : signature.parameters) {
    const topk_argument &argument = *matches[count];
    if (parameter.role == Role::Scalar) {
      list[count++] = readScalar(parameter, argument);
      continue;
    }
    MatrixArgument read = readMatrix(parameter, argument);
    const MatrixRef &matrix = read.matrix;
    matrices.add(argument.name, read, parameter.strided);
    named.check(argument.name, "rows", parameter.rows, matrix.rows);
    named.check(argument.name, "columns", parameter.columns, matrix.columns);
    if (std::exchange(isFirst, false))
      extents = {matrix.rows, matrix.columns};
    list[count++] = read;
  }
  extents.k = named.k;
  list[count++] = capacity;
  list[count++] = extents.rows;
}
