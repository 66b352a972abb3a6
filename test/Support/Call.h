// A call of a shipped program other than select, as plain data.

#ifndef TOPK_TEST_SUPPORT_CALL_H
#define TOPK_TEST_SUPPORT_CALL_H

#include "Case.h"
#include "topk/Reference/Elements.h"
#include "topk/Support/Signature.h"
#include "topk/Support/Spelling.h"

#include <functional>
#include <map>
#include <string>
#include <variant>

namespace topk::test {

struct Call {
  struct Input {
    std::vector<Row> rows;
    Layout layout;
    /// Only for an input that no option describes, such as an earlier launch's
    /// output. Its rows do not repeat.
    std::optional<ElementType> type;
  };

  /// An input's type is the option of the same name.
  ProgramName program;
  /// The width of the outputs.
  int32_t k = 1;
  /// The first matrix. The input with the most rows gives the batch, and the
  /// rows of the others repeat, if `isPerRow`.
  std::vector<Row> rows;
  std::map<std::string, Input> inputs;
  std::map<std::string, std::variant<int64_t, double>> scalars;

  /// A sampler's slots, if it has `requests`, and the widths of its lists and
  /// its kept set.
  int32_t slots = 1, listed = 1, keptWords = 1;

  Layout scoreLayout, resultLayout;
  /// Replaces the planner's plan.
  std::optional<Plan> plan;
  /// The width of a grouping's labels, if not the blocks that k slots span.
  std::optional<int32_t> labelColumns;
  /// Where a sharded row is cut, in rising order.
  std::vector<int32_t> seams;

  bool isSampling() const { return program.program.starts_with("sample"); }
  bool isStatistic() const {
    return program.program == "kth" || program.program == "quantile";
  }
  /// The name of the first matrix.
  const char *scoresName() const;
  ElementType typeOf(const std::string &input) const;
  bool has(const std::string &option) const {
    return program.options.contains(option);
  }
  int32_t integerOption(const std::string &option) const {
    return std::stoi(program.options.at(option));
  }
  /// The scores' type and the orderings, as a selection would have them.
  SelectOptions ordering() const;
  /// How many rows an input has on the device, and one of them.
  int32_t rowsOf(const std::string &input) const;
  const Row &inputRow(const std::string &input, int64_t row) const;

  /// A scalar, or a row's element of an input.
  template <typename T>
  T read(const std::string &name, int64_t row, T otherwise = 0) const {
    if (inputs.contains(name))
      return static_cast<T>(
          reference::exactScore(typeOf(name), inputRow(name, row).front()));
    if (!scalars.contains(name))
      return otherwise;
    return std::visit([](auto value) { return static_cast<T>(value); },
                      scalars.at(name));
  }

  int32_t batch() const;
  static bool isPerRow(const std::string &input) {
    return input != "bias" && input != "real_rows" && input != "expert_map" &&
           input != "k" && input != "q";
  }
};

/// An input with one element for each row.
Call::Input perRow(const std::vector<int64_t> &integers);
Call::Input perRow(ElementType type, const std::vector<double> &reals);

std::vector<float> toFloats(ElementType type, const Row &row);
std::vector<int64_t> toIntegers(ElementType type, const Row &row);

/// What one row of a call's outputs must hold.
struct Answer {
  struct Output {
    const char *name;
    ElementType type;
    /// With the padding.
    Row elements;
  };
  /// The first holds tokens, ids or indices.
  std::vector<Output> outputs;
  /// So many columns may stand in any order, the same in each output.
  int32_t unordered = 0;
  /// Whether one NaN is as good as another.
  bool anyNan = false;
};

/// Asks the program's oracle.
Answer solve(const Call &call, int32_t row);

/// Describes the first slot of a row's outputs that differs from the answer.
/// `read` gives the row of each output, by its place in the answer.
std::optional<std::string>
compareWithAnswer(int32_t row, const Answer &answer,
                  const std::function<Row(size_t number)> &read);

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_CALL_H
