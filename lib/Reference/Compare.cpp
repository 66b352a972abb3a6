// Finds and words the first difference between a result and the oracle's.

#include "topk/Reference/Compare.h"

#include "CompareMask.h"

#include <algorithm>
#include <map>
#include <span>
#include <sstream>
#include <tuple>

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
    if (Difference difference = options.mask == Mask::None
                                    ? compareList()
                                    : compareMask(options, arguments.masked,
                                                  row, expected.survivors))
      return difference;
    return compareScalars();
  }

private:
  Difference compareList() const {
    if (Difference difference = options.order == Order::Any
                                    ? compareSet()
                                    : compareRun(0, expected.entries))
      return difference;
    return comparePadding();
  }

  bool hasValues() const { return !isEmpty(arguments.values); }

  Entry entryAt(int64_t slot) const {
    return {
        loadInteger(arguments.indices, options.indexType, row, slot),
        hasValues() ? loadBits(arguments.values, options.scoreType, row, slot)
                    : 0,
        options.rawIndices
            ? loadInteger(arguments.rawIndices, options.indexType, row, slot)
            : 0};
  }

  /// What the outputs show of an entry.
  using Visible = std::tuple<int64_t, Bits, int64_t>;
  Visible visible(const Entry &entry) const {
    return {entry.index, hasValues() ? entry.score : 0,
            options.rawIndices ? entry.raw : 0};
  }

  bool matches(const Entry &actual, const Entry &wanted) const {
    return visible(actual) == visible(wanted);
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
    text += ", but should hold index " + to_string(wanted.index) + " with " +
            describe(wanted.score);
    if (options.rawIndices && actual.raw != wanted.raw)
      text += "; its raw index is " + to_string(actual.raw) + ", not " +
              to_string(wanted.raw);
    return text;
  }

  /// Compares the slots from `slot` on.
  Difference compareRun(int64_t slot, std::span<const Entry> wanted) const {
    for (const Entry &entry : wanted)
      if (!matches(entryAt(slot++), entry))
        return mismatch(slot - 1, entry);
    return std::nullopt;
  }

  Difference compareSet() const {
    // A map may give several entries the same index, so pools compare whole.
    int64_t size = options.poolSize;
    auto poolAt = [&](int64_t slot, auto entryOf) {
      std::vector<Visible> pool(size);
      for (int64_t part = 0; part < size; ++part)
        pool[part] = visible(entryOf(slot + part));
      return pool;
    };
    std::multimap<std::vector<Visible>, const Entry *> missing;
    for (int64_t slot = 0; slot < count; slot += size)
      missing.emplace(
          poolAt(slot, [&](int64_t at) { return expected.entries[at]; }),
          &expected.entries[slot]);
    std::optional<int64_t> intruder;
    for (int64_t slot = 0; slot < count; slot += size) {
      auto found =
          missing.find(poolAt(slot, [&](int64_t at) { return entryAt(at); }));
      if (found != missing.end())
        missing.erase(found);
      else if (!intruder)
        intruder = slot;
    }
    if (!intruder)
      return std::nullopt;

    int64_t index = entryAt(*intruder).index;
    for (const auto &[pool, first] : missing)
      if (first->index == index)
        return compareRun(*intruder, {first, first + size});
    bool belongs = std::ranges::count(expected.entries, index, &Entry::index);
    const Entry &lost = *missing.begin()->second;
    return "slot " + to_string(*intruder) +
           (belongs ? " repeats index " : " wrongly holds index ") +
           to_string(index) + ", and index " + to_string(lost.index) +
           " with " + describe(lost.score) + " is missing";
  }

  Difference comparePadding() const {
    Entry padding{arguments.padIndex,
                  paddingScore(options.scoreType, options.largest)};
    int64_t end = count + std::ssize(expected.tail);
    if (Difference difference = compareRun(count, expected.tail))
      return difference;
    for (int64_t slot = end; slot < arguments.indices.columns; ++slot)
      if (!matches(entryAt(slot), padding))
        return mismatch(slot, padding) + " as padding";
    return std::nullopt;
  }

  Difference compareScalars() const {
    if (!isEmpty(arguments.counts)) {
      int64_t actual = loadInteger(arguments.counts, ElementType::I32, row, 0);
      if (actual != count / options.poolSize)
        return "the count is " + to_string(actual) + ", but should be " +
               to_string(count / options.poolSize);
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
