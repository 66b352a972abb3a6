// Limits that the passes agree on.

#ifndef TOPK_DIALECT_TOPK_IR_LIMITS_H
#define TOPK_DIALECT_TOPK_IR_LIMITS_H

namespace topk::ir {

/// The most entries that are ranked by comparing each with all the others.
inline constexpr int kMaxDirectEntries = 128;

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_LIMITS_H
