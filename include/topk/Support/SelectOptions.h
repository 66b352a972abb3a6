// The options of the program `select`, and the parameters that they give it.
//
// The runtime learns any other program's signature from a bundle or from the
// compiler. It must know this one itself, as creating a selection needs
// neither, and release 0.1's bundles have none for it.

#ifndef TOPK_SUPPORT_SELECTOPTIONS_H
#define TOPK_SUPPORT_SELECTOPTIONS_H

#include "topk/Support/Options.h"
#include "topk/Support/Ordering.h"
#include "topk/Support/Signature.h"
#include "topk/Support/Spelling.h"

#include <compare>
#include <cstdint>

namespace topk {

/// The order of a row's results.
enum class Order { Any, Index, Value };

inline constexpr auto kOrders = std::to_array<Spelling<Order>>(
    {{"any", Order::Any}, {"index", Order::Index}, {"value", Order::Value}});

/// The type of an input of integers, if a selection has it.
enum class Integers { None, I32, I64 };

constexpr ElementType elementType(Integers type) {
  return type == Integers::I64 ? ElementType::I64 : ElementType::I32;
}

/// What a selection writes in place of indices: a copy of the row, in which the
/// entries that are as good as the k-th survive.
enum class Mask {
  None,
  /// The others get the padding value.
  Fill,
  /// The others get 0, and the survivors are divided by their sum.
  Renormalize,
};

/// docs/contract.md defines them, as the fields of topk_select_options.
struct SelectOptions {
  ElementType scoreType = ElementType::F32;
  ElementType boundType = ElementType::I32;
  ElementType indexType = ElementType::I32;
  bool largest = true;
  NanOrder nan = NanOrder::High;
  Ties ties = Ties::Low;
  Order order = Order::Any;
  /// Whether `limits` holds the windows' ends rather than their lengths.
  bool limitsAreEnds = false;
  /// Whether indices count from the window's begin rather than from column 0.
  bool relativeIndices = false;
  /// Whether the scores may have a column stride other than 1.
  bool stridedColumns = false;
  /// Whether `scores` gives only the shape, and the rows are read from `stack`.
  /// If that has n rows, row r is the (r / n)-th run of columns in its row r %
  /// n. This reaches the middle dimension of an array of three.
  bool stacked = false;
  bool kthScore = false;

  /// The rows that share a limit. The last has all of it, and each other one
  /// less than the next. They also share a row of `table`.
  int32_t nextN = 1;
  /// What a row's limit is then divided by.
  int32_t divisor = 1;
  /// These give the types of the inputs of the same names.
  Integers ks = Integers::None;
  Integers offsets = Integers::None;
  Integers table = Integers::None;
  Integers tableRows = Integers::None;
  Integers tableStarts = Integers::None;
  Integers tails = Integers::None;
  /// Whether `tableRows` holds where the rows of each request begin.
  bool tableRowsAreBounds = false;
  /// The indices that share an element of `table`.
  int32_t pageSize = 1;
  /// The indices that a column stands for.
  int32_t poolSize = 1;
  bool rawIndices = false;
  Mask mask = Mask::None;

  /// Whether `starts` and `limits` are read.
  bool windows = true;
  /// Whether `values` is written.
  bool values = true;
  /// Whether `counts` and `trace` are written.
  bool reports = true;

  auto operator<=>(const SelectOptions &) const = default;
};

struct IntegerInput {
  const char *name;
  Integers SelectOptions::*type;
};

/// Each has an option that is its name followed by "_type".
inline constexpr auto kIntegerInputs = std::to_array<IntegerInput>({
    {"ks", &SelectOptions::ks},
    {"offsets", &SelectOptions::offsets},
    {"table", &SelectOptions::table},
    {"table_rows", &SelectOptions::tableRows},
    {"table_starts", &SelectOptions::tableStarts},
    {"tails", &SelectOptions::tails},
});

/// The name leaves out the options at their defaults. Like the function below,
/// this refuses options that do not fit together.
ProgramName selectName(SelectOptions options);
SelectOptions readSelectOptions(const Options &words);

/// The program declares its arguments from this.
Signature selectSignature(const SelectOptions &options);

} // namespace topk

#endif // TOPK_SUPPORT_SELECTOPTIONS_H
