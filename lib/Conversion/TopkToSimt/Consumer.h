// One op's part in a sweep.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_CONSUMER_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_CONSUMER_H

#include "topk/Dialect/Simt/Utils/Sets.h"

#include <functional>

namespace topk::simt {

/// Whoever makes one has already emitted what must precede the sweep.
struct Consumer {
  /// Emits the work on one entry.
  std::function<void(Entry)> visit;
  /// Emits what follows the sweep.
  std::function<void()> finish;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_CONSUMER_H
