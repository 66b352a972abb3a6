// Places a call on a device, and compares its outputs with its answers.

#include "Trial.h"

#include <algorithm>
#include <cmath>

using namespace topk;
using namespace topk::test;

/// The elements of each column, in a form in which equal results are equal.
template <typename ReadOutput>
static std::vector<Row> normalize(const Answer &answer,
                                  const ReadOutput &read) {
  std::vector<Row> columns;
  for (size_t number = 0; number < answer.outputs.size(); ++number) {
    ElementType type = answer.outputs[number].type;
    Row row = read(number);
    columns.resize(std::max(columns.size(), row.size()),
                   Row(answer.outputs.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      Bits bits = row[column] & ~Bits{0} >> (64 - 8 * byteSize(type));
      if (answer.anyNan && std::isnan(reference::exactScore(type, bits)))
        bits = encodeScore(type, NAN);
      columns[column][number] = bits;
    }
  }
  std::sort(columns.begin(), columns.begin() + answer.unordered);
  return columns;
}

std::optional<std::string>
test::compareWithAnswer(int32_t row, const Answer &answer,
                        const std::function<Row(size_t)> &read) {
  std::vector<Row> actual = normalize(answer, read);
  std::vector<Row> wanted = normalize(
      answer, [&](size_t number) { return answer.outputs[number].elements; });
  auto [got, want] = std::ranges::mismatch(actual, wanted);
  if (got == actual.end())
    return std::nullopt;
  auto describe = [&](const Row &column) {
    std::string text;
    for (size_t number = 0; number < column.size(); ++number)
      if (got - actual.begin() < std::ssize(answer.outputs[number].elements))
        text +=
            std::string(" ") + answer.outputs[number].name + "=" +
            reference::formatScore(answer.outputs[number].type, column[number]);
    return text;
  };
  return "row " + std::to_string(row) + ": slot " +
         std::to_string(got - actual.begin()) +
         (answer.unordered ? ", by index," : "") + " holds" + describe(*got) +
         ", but should hold" + describe(*want);
}

static auto repeatRows(std::vector<Row> rows) {
  return [rows = std::move(rows)](int32_t row, int32_t column) {
    return rows[row % rows.size()][column];
  };
}

Trial Trial::ofCall(Device &device, const Call &call) {
  std::vector<Answer> answers(call.batch());
  for (int32_t row = 0; Answer &answer : answers)
    answer = solve(call, row++);
  Trial trial = ofCall(device, call, answers.front());
  trial.expect(std::move(answers));
  return trial;
}

Trial Trial::ofCall(Device &device, const Call &call, const Answer &form) {
  Trial trial(device, call.plan, call.batch());
  trial.program = call.program;
  auto place = [&](const std::string &name, const std::vector<Row> &rows,
                   const Layout &layout, Bits filler) {
    trial.placeInput(name, call.typeOf(name),
                     call.inputs.contains(name) ? call.rowsOf(name)
                                                : trial.batch,
                     static_cast<int32_t>(rows.front().size()), layout, filler,
                     repeatRows(rows));
  };
  // A kernel that strays from a row then finds a winner, with a valid index.
  SelectOptions ordering = call.ordering();
  bool isInPlace = call.program.program == "accept";
  if (!isInPlace)
    place(call.scoresName(), call.rows, call.scoreLayout,
          reference::paddingScore(ordering.scoreType, !ordering.largest));
  for (const auto &[name, input] : call.inputs)
    place(name, input.rows, input.layout, 0x4141'4141'4141'4141);
  for (const auto &[name, value] : call.scalars) {
    if (const auto *real = std::get_if<double>(&value))
      trial.addArgument(name, {.real = *real});
    else
      trial.addArgument(name, {.integer = std::get<int64_t>(value)});
  }

  for (const Answer::Output &output : form.outputs) {
    GuardedMatrix &matrix = trial.placeOutput(
        output.name, output.type, static_cast<int32_t>(output.elements.size()),
        call.resultLayout);
    if (isInPlace && !trial.refill)
      trial.refill = [&matrix, contents = repeatRows(call.rows)] {
        matrix.fill(contents);
      };
  }
  if (call.has("trace"))
    trial.placeOutput("trace", ElementType::I32, kTraceColumns, {});
  return trial;
}

void Trial::expect(std::vector<Answer> answers) {
  judge = [answers = std::move(answers)](const Trial &ran, int32_t row) {
    return compareWithAnswer(row, answers[row], [&](size_t number) {
      return ran.output(number, row);
    });
  };
}
