// Accepts any order and any truncation of a sink that the language allows.

#include "Judge.h"

#include "Elements.h"
#include "topk/Reference/Elements.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>
#include <utility>

using namespace topk;
using namespace topk::fuzz;

namespace {
/// One row of an output.
class OutputRow {
public:
  OutputRow(const HostArguments &arguments, Value value, int32_t row)
      : matrix(arguments.matrices.at(value.id)), value(value), row(row) {}

  int32_t size() const { return row < matrix.rows ? matrix.columns : 0; }

  Word operator[](int32_t column) const {
    return widen(
        reference::loadBits(matrix, value.type.inMemory(), row, column),
        value.type);
  }

  /// A column outside the output holds anything.
  bool holds(int32_t column, Word word) const {
    return column >= size() ||
           (*this)[column] == widen(narrow(word, value.type), value.type) ||
           (isNan(word) && isNan((*this)[column]));
  }

  std::string describe(int32_t column, const std::string &problem) const {
    return "v" + std::to_string(value.id) + "[" + std::to_string(row) + ", " +
           std::to_string(column) + "] is " + hex((*this)[column]) + ", " +
           problem;
  }
  std::string describe(int32_t column, Word expected) const {
    return describe(column, "not " + hex(expected));
  }

private:
  bool isNan(Word word) const {
    return value.type.isFloat() &&
           std::isnan(reference::decodeScore(value.type.element(), word));
  }
  static std::string hex(Word word) {
    std::ostringstream text;
    text << "0x" << std::hex << static_cast<uint64_t>(word);
    return text.str();
  }

  MatrixRef matrix;
  Value value;
  int32_t row;
};

/// Consecutive slots of a sink, and the items that may fill them.
struct Segment {
  int32_t size = 0;
  /// By their first elements.
  std::multimap<Word, const Item *> required, optional;
};
} // namespace

/// Each append fills a segment, but a sorted sink is all one.
static std::vector<Segment> findSegments(const SinkContents &sink,
                                         int32_t room) {
  std::vector<Segment> segments(1);
  for (const std::vector<Item> &batch : sink.batches) {
    Segment &segment = sink.order ? segments.back() : segments.emplace_back();
    auto taken = static_cast<int32_t>(std::min<size_t>(batch.size(), room));
    // Any items of a batch may be those that fit, unless it comes in order.
    bool inOrder =
        !sink.order && !batch.empty() && batch.back().rank != Place();
    bool certain = inOrder || taken == std::ssize(batch);
    for (const Item &item :
         std::span(batch).first(certain || taken == 0 ? taken : batch.size()))
      (certain ? segment.required : segment.optional)
          .emplace(item.elements[0][0], &item);
    segment.size += taken;
    room -= taken;
  }
  return segments;
}

static std::optional<std::string>
checkColumn(const std::vector<OutputRow> &outputs, int32_t column,
            const std::vector<Word> &elements) {
  for (size_t i = 0; i < outputs.size(); ++i)
    if (!outputs[i].holds(column, elements[i]))
      return outputs[i].describe(column, elements[i]);
  return std::nullopt;
}

static std::optional<std::string>
checkSink(const SinkContents &sink, const std::vector<OutputRow> &outputs) {
  const OutputRow &labels = outputs[0];
  int32_t column = 0;
  for (Segment &segment : findSegments(sink, labels.size() / sink.factor)) {
    Place rank;
    for (int32_t slot = 0; slot < segment.size; ++slot) {
      bool isRequired = segment.required.contains(labels[column]);
      auto &items = isRequired ? segment.required : segment.optional;
      auto found = items.find(labels[column]);
      if (found == items.end())
        return labels.describe(column, "which is no entry that belongs there");
      const Item &item = *found->second;
      items.erase(found);
      if (item.rank < std::exchange(rank, item.rank))
        return labels.describe(column, "which is out of order");
      for (const std::vector<Word> &elements : item.elements)
        if (auto difference = checkColumn(outputs, column++, elements))
          return difference;
    }
    if (!segment.required.empty())
      return labels.describe(column - 1, "and ends a list that lacks an entry");
  }
  int32_t widest = std::ranges::max(outputs, {}, &OutputRow::size).size();
  for (size_t past = 0; column < widest; ++past)
    if (auto difference = checkColumn(outputs, column++,
                                      past < sink.tail.size() ? sink.tail[past]
                                                              : sink.padding))
      return difference;
  return std::nullopt;
}

static std::optional<std::string>
checkWritten(const Node &declaration, const OutputRow &output,
             const std::map<int32_t, Word> &written, bool followsSelections) {
  Type type = declaration.results[0].type;
  Word poison =
      widen(wrap(kPoison, {.bits = 8 * byteSize(type.inMemory())}), type);
  for (int32_t column = 0; column < output.size(); ++column) {
    // The schedule decides a trace's counts, and the paths of selections.
    if (declaration.op == Op::Trace && (column > 0 || followsSelections) &&
        column < kTraceColumns)
      continue;
    Word word = written.contains(column) ? written.at(column) : poison;
    if (!output.holds(column, word))
      return output.describe(column, word);
  }
  return std::nullopt;
}

std::optional<std::string> fuzz::findDifference(const Program &program,
                                                const HostArguments &arguments,
                                                int32_t row,
                                                const Expectation &expected) {
  std::set<int> ofSinks;
  for (const auto &[id, sink] : expected.sinks) {
    const Values &operands = sink.declaration->operands;
    std::vector<OutputRow> outputs;
    for (size_t i = 1; i < operands.size(); i += 2) {
      outputs.emplace_back(arguments, operands[i], row);
      ofSinks.insert(operands[i].id);
    }
    if (auto difference = checkSink(sink, outputs))
      return difference;
  }
  auto written = expected.written;
  for (const Node &node : program.body.nodes) {
    if (!isAmong(node.op, Op::Updated, Op::Trace) ||
        ofSinks.contains(node.results[0].id))
      continue;
    if (auto difference = checkWritten(
            node, OutputRow(arguments, node.results[0], row),
            written[node.results[0].id], expected.followsSelections))
      return difference;
  }
  return std::nullopt;
}
