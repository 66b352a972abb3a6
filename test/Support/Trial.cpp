#include "Trial.h"

#include "NamedArguments.h"
#include "Plans.h"

#include <algorithm>

using namespace topk;
using namespace topk::test;

void Trial::addArgument(const std::string &name, topk_argument argument) {
  argument.name = names.emplace_back(name).c_str();
  arguments.push_back(argument);
}

void Trial::addMatrix(const std::string &name, ElementType type,
                      const MatrixRef &matrix) {
  addArgument(name, namedMatrix(nullptr, type, matrix));
}

GuardedMatrix &
Trial::placeInput(const std::string &name, ElementType type, int32_t rows,
                  int32_t columns, const Layout &layout, Bits filler,
                  const std::function<Bits(int32_t, int32_t)> &element) {
  GuardedMatrix &matrix =
      inputs.emplace_back(device, type, rows, columns, layout, filler);
  matrix.fill(element);
  addMatrix(name, type, matrix.onDevice());
  return matrix;
}

GuardedMatrix &Trial::placeOutput(const char *name, ElementType type,
                                  int32_t columns, const Layout &layout) {
  GuardedMatrix &matrix =
      outputs.add(name, device, type, batch, columns, layout);
  addMatrix(name, type, matrix.onDevice());
  results.push_back({matrix.onHost(), type, name});
  if (name == std::string_view("trace"))
    trace = matrix.onHost();
  return matrix;
}

std::optional<std::string> Trial::run(const std::shared_ptr<Executor> &executor,
                                      std::optional<int32_t> capacity) {
  poisonOutputs();
  launch(executor, nullptr, capacity);
  return findFault();
}

void Trial::poisonOutputs() {
  outputs.poison();
  if (refill)
    refill();
}

void Trial::launch(const std::shared_ptr<Executor> &executor, Stream stream,
                   std::optional<int32_t> capacity) {
  if (plan && device.limits().target.isCpu())
    plan->schedule = forCpu(plan->schedule);
  // The executor keeps the kernels, so a new dispatcher costs little.
  Dispatcher dispatcher(executor, program, plan);
  Binding binding = bindByName(dispatcher.binder(), arguments);
  dispatcher.launch(binding, stream, capacity.value_or(kNoCapacityCap),
                    workspace.provider());
}

std::optional<std::string> Trial::findFault(Stream stream) {
  device.synchronize(stream);
  if (std::optional<std::string> damage = outputs.download())
    return damage;
  if (std::optional<std::string> damage = workspace.findDamage())
    return damage;
  for (int32_t row = 0; judge && row < batch; ++row)
    if (std::optional<std::string> difference = judge(*this, row))
      return difference;
  return findUnwrittenTrace(trace);
}

std::string Trial::describe() const {
  return toString(program) + " of " + std::to_string(batch) + " x " +
         std::to_string(arguments.front().matrix.columns) +
         ", k = " + std::to_string(results.front().onHost.columns);
}

Row Trial::output(size_t number, int32_t row) const {
  const auto &[matrix, type, name] = results[number];
  Row elements(matrix.columns);
  for (int32_t column = 0; column < matrix.columns; ++column)
    elements[column] = reference::loadBits(matrix, type, row, column);
  return elements;
}

std::vector<int64_t> Trial::indices(int32_t row) const {
  const auto &[matrix, type, name] = results.front();
  std::vector<int64_t> list(matrix.columns);
  for (int32_t column = 0; column < matrix.columns; ++column)
    list[column] = reference::loadInteger(matrix, type, row, column);
  return list;
}

std::vector<double> Trial::numbers(std::string_view name, int32_t row) const {
  size_t number =
      std::ranges::find(results, name, &Result::name) - results.begin();
  ElementType type = results.at(number).type;
  std::vector<double> list;
  for (Bits bits : output(number, row))
    list.push_back(static_cast<double>(reference::exactScore(type, bits)));
  return list;
}
