// Places a call on a device, launches it, and compares it with its answers.

#include "CallTrial.h"

#include <algorithm>
#include <cmath>

using namespace topk;
using namespace topk::test;

static topk_argument toArgument(const char *name, ElementType type,
                                const MatrixRef &matrix) {
  return topk_matrix_argument(
      name, static_cast<topk_type>(TOPK_TYPE_F16 + static_cast<int>(type)),
      {matrix.data, matrix.rows, matrix.columns, matrix.rowStride,
       matrix.columnStride});
}

CallTrial::CallTrial(Device &device, Call description)
    : device(device), call(std::move(description)) {
  // A kernel that strays from a row then finds a winner, with a valid index.
  SelectOptions ordering = call.ordering();
  placeInput(call.scoresName(), call.rows, call.scoreLayout,
             reference::paddingScore(ordering.scoreType, !ordering.largest));
  for (const auto &[name, input] : call.inputs)
    placeInput(name.c_str(), input.rows, input.layout, 0x4141'4141'4141'4141);
  for (const auto &[name, value] : call.scalars)
    arguments.push_back(
        std::holds_alternative<double>(value)
            ? topk_real_argument(name.c_str(), std::get<double>(value))
            : topk_integer_argument(name.c_str(), std::get<int64_t>(value)));

  for (int32_t row = 0, rows = call.batch(); row < rows; ++row)
    answers.push_back(solve(call, row));
  for (const Answer::Output &output : answers.front().outputs)
    results.push_back(placeOutput(output.name, output.type,
                                  static_cast<int32_t>(output.elements.size()),
                                  call.resultLayout));
  if (call.has("trace"))
    trace = placeOutput("trace", ElementType::I32, kTraceColumns, {});
}

void CallTrial::placeInput(const char *name, const std::vector<Row> &rows,
                           const Layout &layout, Bits filler) {
  int32_t height = name == std::string_view("bias") ? 1 : call.batch();
  auto width = static_cast<int32_t>(rows.front().size());
  ElementType type = call.typeOf(name);
  GuardedMatrix &matrix =
      inputs.emplace_back(device, type, height, width, layout, filler);
  for (int32_t row = 0; row < height; ++row)
    for (int32_t column = 0; column < width; ++column)
      matrix.set(row, column, rows[row % rows.size()][column]);
  matrix.upload();
  arguments.push_back(toArgument(name, type, matrix.onDevice()));
}

MatrixRef CallTrial::placeOutput(const char *name, ElementType type,
                                 int32_t columns, const Layout &layout) {
  GuardedMatrix &matrix =
      outputs.add(name, device, type, call.batch(), columns, layout);
  arguments.push_back(toArgument(name, type, matrix.onDevice()));
  return matrix.onHost();
}

std::optional<std::string> CallTrial::run(ProgramRunner &runner,
                                          std::optional<int32_t> capacity) {
  outputs.poison();
  runner.launch(arguments, nullptr, {call.plan, capacity});
  device.synchronize(nullptr);
  if (std::optional<std::string> damage = outputs.download())
    return damage;
  for (int32_t row = 0; row < std::ssize(answers); ++row)
    if (std::optional<std::string> difference = compare(row))
      return "row " + std::to_string(row) + ": " + *difference;
  return findUnwrittenTrace(trace);
}

Row CallTrial::output(size_t number, int32_t row) const {
  Row elements(results[number].columns);
  for (int32_t column = 0; column < std::ssize(elements); ++column)
    elements[column] = reference::loadBits(
        results[number], answers[row].outputs[number].type, row, column);
  return elements;
}

std::vector<int64_t> CallTrial::indices(int32_t row) const {
  std::vector<int64_t> list;
  for (Bits bits : output(0, row))
    list.push_back(static_cast<int64_t>(
        reference::exactScore(answers[row].outputs[0].type, bits)));
  return list;
}

/// The elements of each column, in a form in which equal results are equal.
template <typename ReadOutput>
static std::vector<Row> normalize(const Answer &answer, ReadOutput read) {
  std::vector<Row> columns(answer.outputs.front().elements.size());
  for (size_t number = 0; number < answer.outputs.size(); ++number) {
    ElementType type = answer.outputs[number].type;
    Row row = read(number);
    for (size_t column = 0; column < row.size(); ++column) {
      Bits bits = row[column] & ~Bits{0} >> (64 - 8 * byteSize(type));
      if (answer.anyNan && std::isnan(reference::exactScore(type, bits)))
        bits = encodeScore(type, NAN);
      columns[column].push_back(bits);
    }
  }
  std::sort(columns.begin(), columns.begin() + answer.unordered);
  return columns;
}

std::optional<std::string> CallTrial::compare(int32_t row) const {
  const Answer &answer = answers[row];
  std::vector<Row> actual =
      normalize(answer, [&](size_t number) { return output(number, row); });
  std::vector<Row> wanted = normalize(
      answer, [&](size_t number) { return answer.outputs[number].elements; });
  auto [got, want] = std::ranges::mismatch(actual, wanted);
  if (got == actual.end())
    return std::nullopt;
  auto describe = [&](const Row &column) {
    std::string text;
    for (size_t number = 0; number < column.size(); ++number)
      text +=
          std::string(" ") + answer.outputs[number].name + "=" +
          reference::formatScore(answer.outputs[number].type, column[number]);
    return text;
  };
  return "slot " + std::to_string(got - actual.begin()) +
         (answer.unordered ? ", by index," : "") + " holds" + describe(*got) +
         ", but should hold" + describe(*want);
}
