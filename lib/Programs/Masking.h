// Copies of a row in which only some entries survive.

#ifndef TOPK_LIB_PROGRAMS_MASKING_H
#define TOPK_LIB_PROGRAMS_MASKING_H

#include "topk/DSL/DSL.h"

namespace topk::programs {

using Survives = std::function<dsl::Bool(dsl::Entry<dsl::Float>)>;

/// The other entries get the score `filler`.
dsl::Set<dsl::Float> fill(dsl::Set<dsl::Float> row, const Survives &survives,
                          dsl::Float::Arg filler);

/// The other entries get 0. The survivors are divided by the sum of those that
/// are positive and finite, if there are any.
dsl::Set<dsl::Float> renormalize(dsl::Set<dsl::Float> row,
                                 const Survives &survives, ElementType type);

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_MASKING_H
