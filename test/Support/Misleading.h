// Rows that are built to defeat the sample behind a kernel's guess or sort.

#ifndef TOPK_TEST_SUPPORT_MISLEADING_H
#define TOPK_TEST_SUPPORT_MISLEADING_H

#include "Rows.h"
#include "topk/Support/SelectOptions.h"

namespace topk::test {

/// The way in which a sample misleads.
enum class Bias { TooGood, TooBad };

/// What decides which columns a kernel samples.
struct Sampling {
  int threads;
  /// The window, within the row.
  int32_t begin, end;
  /// How many elements lie between some 16-byte boundary and column 0.
  int64_t offset = 0;
};

/// Normal scores, except that the sampled ones lie far from all the others.
Row misleading(const SelectOptions &options, int32_t columns,
               const Sampling &sampling, Bias bias, Random &random);

/// 32-bit floats that defeat the sample behind a sort's buckets, if all of them
/// are sorted: the sampled ones are close, so the others share one bucket.
Row crowding(int32_t columns, Random &random);

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_MISLEADING_H
