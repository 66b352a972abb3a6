// The method of `topk.estimate` on a CPU.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_CPUESTIMATE_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_CPUESTIMATE_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

/// Estimates work on the keys of 32-bit floats. These are the infinities'.
/// NaN's is 0, which is how it is ignored.
inline constexpr int64_t kKeyOfMinusInfinity = 0x00800000;
inline constexpr int64_t kKeyOfInfinity = 0xFF800000;

inline Expr isFinite(Expr key) {
  return (key > kKeyOfMinusInfinity) & (key < kKeyOfInfinity);
}

/// The keys of the op's three results. Without `wantsThreshold`, the first is
/// 0.
Exprs estimateOnCpu(const Span &span, Expr n, bool wantsThreshold);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_CPUESTIMATE_H
