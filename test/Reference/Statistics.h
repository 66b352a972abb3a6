// The definitions of `kth` and `quantile`, which look places up in a sorted
// row.

#ifndef TOPK_TEST_REFERENCE_STATISTICS_H
#define TOPK_TEST_REFERENCE_STATISTICS_H

#include "topk/Reference/Oracle.h"

#include <span>

namespace topk::reference {

/// All of a row, from its best entry to its worst. Of the options, only the
/// scores' type and the orderings count.
std::vector<Entry> sortRow(SelectOptions options, std::span<const Bits> scores);

struct QuantileMethod {
  std::string name = "linear";
  bool skipsNan = false, followsTorch = false;

  bool interpolates() const;
};

struct Quantile {
  /// The columns of the two entries, or -1 if there is no such quantile.
  int64_t lower = -1, upper = -1;
  double weight = 0, slope = 0;
  /// Before it is rounded to the output's type.
  double value = 0;
};

/// `sorted` rises, with NaN last.
Quantile findQuantile(ElementType type, std::span<const Entry> sorted, double q,
                      const QuantileMethod &method);

} // namespace topk::reference

#endif // TOPK_TEST_REFERENCE_STATISTICS_H
