// Finds and words the first difference between a result and the oracle's.

#include "topk/Reference/Compare.h"

#include <algorithm>
#include <sstream>

using namespace topk;
using namespace topk::reference;
using std::to_string;

namespace {

using Difference = std::optional<std::string>;

class RowComparison {
public:
  RowComparison(const SelectOptions &options, const SelectArguments &arguments,
                int32_t row, const RowResult &expected)
      : options(options), arguments(arguments), row(row), expected(expected),
        count(static_cast<int64_t>(expected.entries.size())) {}

  Difference run() const {
    if (Difference difference =
            options.order == Order::Any ? compareSet() : compareSequence())
      return difference;
    if (Difference difference = comparePadding())
      return difference;
    return compareScalars();
  }

private:
  bool hasValues() const { return !isEmpty(arguments.values); }

  Entry entryAt(int64_t slot) const {
    return {loadInteger(arguments.indices, options.indexType, row, slot),
            hasValues()
                ? loadBits(arguments.values, options.scoreType, row, slot)
                : 0};
  }

  bool matches(const Entry &actual, const Entry &wanted) const {
    return hasValues() ? actual == wanted : actual.index == wanted.index;
  }

  std::string describe(Bits score) const {
    std::ostringstream text;
    text << formatScore(options.scoreType, score) << " [0x" << std::hex << score
         << "]";
    return text.str();
  }

  std::string mismatch(int64_t slot, const Entry &wanted) const {
    Entry actual = entryAt(slot);
    std::string text =
        "slot " + to_string(slot) + " holds index " + to_string(actual.index);
    if (hasValues())
      text += " with " + describe(actual.score);
    return text + ", but should hold index " + to_string(wanted.index) +
           " with " + describe(wanted.score);
  }

  Difference compareSequence() const {
    for (int64_t slot = 0; slot < count; ++slot)
      if (!matches(entryAt(slot), expected.entries[slot]))
        return mismatch(slot, expected.entries[slot]);
    return std::nullopt;
  }

  Difference compareSet() const {
    std::vector<bool> seen(count);
    Difference intruder;
    for (int64_t slot = 0; slot < count; ++slot) {
      Entry actual = entryAt(slot);
      auto wanted = std::ranges::lower_bound(expected.entries, actual.index, {},
                                             &Entry::index);
      bool belongs =
          wanted != expected.entries.end() && wanted->index == actual.index;
      if (belongs && !seen[wanted - expected.entries.begin()]) {
        seen[wanted - expected.entries.begin()] = true;
        if (!matches(actual, *wanted))
          return mismatch(slot, *wanted);
      } else if (!intruder) {
        intruder = "slot " + to_string(slot) +
                   (belongs ? " repeats index " : " wrongly holds index ") +
                   to_string(actual.index);
      }
    }
    if (!intruder)
      return std::nullopt;
    const Entry &missing =
        expected
            .entries[std::find(seen.begin(), seen.end(), false) - seen.begin()];
    return *intruder + ", and index " + to_string(missing.index) + " with " +
           describe(missing.score) + " is missing";
  }

  Difference comparePadding() const {
    Entry padding{arguments.padIndex,
                  paddingScore(options.scoreType, options.largest)};
    for (int64_t slot = count; slot < arguments.indices.columns; ++slot)
      if (!matches(entryAt(slot), padding))
        return mismatch(slot, padding) + " as padding";
    return std::nullopt;
  }

  Difference compareScalars() const {
    if (!isEmpty(arguments.counts)) {
      int64_t actual = loadInteger(arguments.counts, ElementType::I32, row, 0);
      if (actual != count)
        return "the count is " + to_string(actual) + ", but should be " +
               to_string(count);
    }
    if (options.kthScore) {
      Bits actual = loadBits(arguments.kth, options.scoreType, row, 0);
      if (actual != expected.kthScore)
        return "the k-th score is " + describe(actual) + ", but should be " +
               describe(expected.kthScore);
    }
    return std::nullopt;
  }

  const SelectOptions &options;
  const SelectArguments &arguments;
  int32_t row;
  const RowResult &expected;
  int64_t count;
};

} // namespace

Difference reference::compareRow(const SelectOptions &options,
                                 const SelectArguments &arguments, int32_t row,
                                 const RowResult &expected) {
  if (Difference difference =
          RowComparison(options, arguments, row, expected).run())
    return "row " + to_string(row) + ": " + *difference;
  return std::nullopt;
}

Difference reference::findDifference(const SelectOptions &options,
                                     const SelectArguments &arguments) {
  for (int32_t row = 0; row < arguments.scores.rows; ++row)
    if (Difference difference = compareRow(options, arguments, row,
                                           selectRow(options, arguments, row)))
      return difference;
  return std::nullopt;
}
