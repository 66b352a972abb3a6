// The two choices that turn a comparison of scores into a total order.

#ifndef TOPK_SUPPORT_ORDERING_H
#define TOPK_SUPPORT_ORDERING_H

namespace topk {

/// Whether NaN lies above +inf or below -inf.
enum class NanOrder { High, Low };

/// Whether the lower or the higher index comes first among equal scores.
enum class Ties { Low, High };

} // namespace topk

#endif // TOPK_SUPPORT_ORDERING_H
