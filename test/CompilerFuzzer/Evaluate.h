// Runs a program on one row with no compiler: a set is a vector of entries.

#ifndef TOPK_TEST_COMPILERFUZZER_EVALUATE_H
#define TOPK_TEST_COMPILERFUZZER_EVALUATE_H

#include "Arithmetic.h"
#include "topk/Support/KernelABI.h"

#include <bitset>
#include <map>
#include <set>

namespace topk::fuzz {

/// The arguments of a launch, by the ids of their values.
struct HostArguments {
  std::map<int, MatrixRef> matrices;
  std::map<int, Word> scalars;
};

/// An entry as a sink takes it.
struct Item {
  /// For each column that it fills, one for each output. The very first tells
  /// the entry from any other.
  std::vector<std::vector<Word>> elements;
  /// Its place in the order, where one is promised.
  Place rank;
};

struct SinkContents {
  const Node *declaration = nullptr;
  const Node *order = nullptr;
  int32_t factor = 1;
  /// What follows the items, for each column.
  std::vector<std::vector<Word>> tail;
  std::vector<Word> padding;
  /// One for each append, before the list is cut to its length.
  std::vector<std::vector<Item>> batches;
};

/// What some rows have executed.
struct Executed {
  std::bitset<kOps> ops;
  /// The nodes themselves, but for those of scalar ops.
  std::set<const Node *> rowOps;
};

/// What a row's outputs must hold, by the ids of their values.
struct Expectation {
  /// The columns that were written. A trace's label counts as its column 0.
  std::map<int, std::map<int32_t, Word>> written;
  std::map<int, SinkContents> sinks;
  /// Whether selections label the trace, with paths that depend on the
  /// schedule.
  bool followsSelections = false;
};

/// Throws ErrorKind::BadInput if the language does not define the result.
Expectation evaluate(const Program &program, const HostArguments &arguments,
                     int32_t row, Executed &executed);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_EVALUATE_H
