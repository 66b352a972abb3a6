#include "topk/Support/Signature.h"

#include "topk/Support/Device.h"
#include "topk/Support/Formula.h"
#include "topk/Support/Spelling.h"

#include <set>

using namespace topk;

/// No parameter can have these names.
constexpr std::array kLastArguments = {"(capacity)", "(rows)"};

static std::optional<std::string> findExtentFault(const Signature &signature) {
  std::set<std::string> known = {""};
  for (const Parameter &parameter : signature.parameters)
    for (const Extent &extent : {parameter.rows, parameter.columns}) {
      std::optional<Formula> formula = toFormula(extent);
      if (!formula)
        return "gives " + parameter.name + " an extent that is no formula";
      if (formula->relation == Formula::Relation::Equal)
        known.insert(formula->name);
      else if (!known.contains(formula->name))
        return "bounds " + parameter.name + " by " + formula->name +
               ", which no earlier extent gives";
    }
  return std::nullopt;
}

std::optional<std::string> topk::findFault(const Signature &signature) {
  constexpr size_t kMost = kMaxProgramArguments;
  if (signature.parameters.size() > kMost)
    return "has more than " + std::to_string(kMost) + " parameters";
  if (std::ranges::none_of(signature.parameters, &Parameter::isMatrix))
    return "takes no matrix, and so has no rows";
  if (firstMatrix(signature).optional)
    return "makes its first matrix optional, but that gives a launch its rows";
  std::set<std::string> names(kLastArguments.begin(), kLastArguments.end());
  for (const Parameter &parameter : signature.parameters) {
    if (!names.insert(parameter.name).second)
      return "has two parameters named " + parameter.name;
    if (!parameter.isMatrix() && !isScalarType(parameter.type))
      return "takes " + parameter.name + " as a scalar of " +
             spell(parameter.type) + ", which a launch cannot pass";
  }
  return findExtentFault(signature);
}

const Parameter &topk::firstMatrix(const Signature &signature) {
  return *std::ranges::find_if(signature.parameters, &Parameter::isMatrix);
}

ShapeRange topk::shapesOf(const Signature &signature) {
  ShapeRange shapes = kAllShapes;
  const Parameter &first = firstMatrix(signature);
  if (const auto *rows = std::get_if<int32_t>(&first.rows))
    shapes.least.rows = shapes.most.rows = *rows;
  if (const auto *columns = std::get_if<int32_t>(&first.columns))
    shapes.least.columns = shapes.most.columns = *columns;
  if (std::ranges::none_of(signature.parameters, [](const Parameter &each) {
        return each.isMatrix() && (givesK(each.rows) || givesK(each.columns));
      }))
    shapes.least.k = shapes.most.k = 0;
  return shapes;
}

std::vector<std::string> topk::kernelArguments(const Signature &signature) {
  std::vector<std::string> names;
  names.reserve(signature.parameters.size() + kLastArguments.size());
  for (const Parameter &parameter : signature.parameters)
    names.push_back(parameter.name);
  names.insert(names.end(), kLastArguments.begin(), kLastArguments.end());
  return names;
}
