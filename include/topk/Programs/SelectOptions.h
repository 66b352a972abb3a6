// What the runtime and the top-k program agree on.

#ifndef TOPK_PROGRAMS_SELECTOPTIONS_H
#define TOPK_PROGRAMS_SELECTOPTIONS_H

#include "topk/Support/ElementType.h"
#include "topk/Support/Ordering.h"

#include <compare>
#include <cstdint>

namespace topk {

/// The order of a row's results.
enum class Order { Any, Index, Value };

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

/// The choices that a top-k kernel is specialised for. Its arguments are:
///
///   scores    rows x columns
///   starts    rows x 1 of `boundType`; if empty, windows start at 0
///   limits    rows x 1 of `boundType`; if empty, windows run to the row's end
///   indices   rows x k of `indexType`; its width is what gives k
///   values    rows x k of `scoreType`, or empty
///   counts    rows x 1 of int32, or empty: how many results are not padding
///   kth       rows x 1 of `scoreType`, if `kthScore`: the k-th result's
///             score, or the padding value where the window is short
///   trace     rows x kTraceColumns of int32, or empty
///   padIndex  int32
///
/// and then, in order, those of SelectArguments' later matrices that it uses.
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

  // A Selector sets the rest, from its arguments.
  /// Whether `starts` and `limits` are read.
  bool windows = true;
  /// Whether `values` is written.
  bool values = true;
  /// Whether `counts` and `trace` are written.
  bool reports = true;

  auto operator<=>(const SelectOptions &) const = default;
};

} // namespace topk

#endif // TOPK_PROGRAMS_SELECTOPTIONS_H
