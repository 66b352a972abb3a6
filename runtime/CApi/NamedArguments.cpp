#include "NamedArguments.h"

#include "Api.h"

using namespace topk;

/// The argument of each parameter, or null.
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
  auto found = parameters.begin();
  for (const topk_argument &argument : given) {
    if (!argument.name)
      refuse("arguments", "has no name at index " +
                              std::to_string(&argument - given.data()));
    if (found == parameters.end() || found->name != argument.name)
      found = std::ranges::find(parameters, std::string_view(argument.name),
                                &Parameter::name);
    if (found == parameters.end())
      refuse(argument.name, "is no parameter: " + listParameters(signature));
    const topk_argument *&match = matches[found++ - parameters.begin()];
    if (match)
      refuse(argument.name, "is given twice");
    match = &argument;
  }
  for (size_t at = 0; at < parameters.size(); ++at)
    if (!matches[at] && !parameters[at].optional)
      refuse(parameters[at].name, "is missing: " + listParameters(signature));
  return matches;
}

static void checkType(const Parameter &parameter, const topk_argument &given,
                      ElementType otherwise) {
  ElementType type = api::readType(given.name, given.type, otherwise);
  if (type != parameter.type)
    refuse(given.name, "must be of " + spell(parameter.type) + ", but is of " +
                           spell(type));
}

static void addScalar(Binding &binding, const Parameter &parameter,
                      const topk_argument &given) {
  bool isReal = isFloat(parameter.type);
  // A value in the wrong field would otherwise be taken for 0.
  if (api::isGiven(given.matrix) ||
      (isReal ? given.integer != 0 : given.real != 0))
    refuse(given.name, "is a scalar of " + spell(parameter.type) +
                           ", so it must set only `" +
                           (isReal ? "real`" : "integer`"));
  checkType(parameter, given, parameter.type);
  if (isReal)
    binding.addReal(given.real);
  else
    binding.addInteger(given.integer);
}

static void addMatrix(Binding &binding, const Parameter &parameter,
                      const topk_argument &given) {
  if (given.integer != 0 || given.real != 0)
    refuse(given.name, "is a matrix, so it must set only `matrix`");
  checkType(parameter, given,
            isFloat(parameter.type) ? ElementType::F32 : ElementType::I32);
  binding.addMatrix(api::readMatrix(given.name, given.matrix));
}

Binding topk::bindByName(const Binder &binder,
                         std::span<const topk_argument> arguments) {
  Matches matches = matchNames(binder.signature, arguments);
  Binding binding(binder);
  for (size_t at = 0;
       const Parameter &parameter : binder.signature.parameters) {
    const topk_argument *given = matches[at++];
    if (!given)
      binding.addMatrix({});
    else if (parameter.isMatrix())
      addMatrix(binding, parameter, *given);
    else
      addScalar(binding, parameter, *given);
  }
  return binding;
}
