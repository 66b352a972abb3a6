// The order of float scores from the highest down, with NaN last and ties to
// the lower index.

#ifndef TOPK_LIB_PROGRAMS_DESCENDING_H
#define TOPK_LIB_PROGRAMS_DESCENDING_H

#include "topk/DSL/DSL.h"

namespace topk::programs {

inline dsl::UInt keyOf(dsl::Entry<dsl::Float> e) {
  return dsl::highestFirst(NanOrder::Low)(e);
}

inline dsl::UInt rankOf(dsl::Entry<dsl::Float> e) {
  return rank(keyOf(e), e.index, Ties::Low);
}

/// The index within a rank whose ties go to the lower one.
inline dsl::Int indexOf(dsl::UInt rank) {
  return asInt(resize(rank, 32) & INT32_MAX);
}

/// The highest of some 32-bit scores, or NaN if none is a number.
inline dsl::Float peakOf(dsl::Set<dsl::Float> scores) {
  return scoreOf(~minimum(scores.map(keyOf)));
}

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_DESCENDING_H
