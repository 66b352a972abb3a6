// One token's routing: its arguments, and the values that follow from them.

#ifndef TOPK_LIB_PROGRAMS_ROUTER_H
#define TOPK_LIB_PROGRAMS_ROUTER_H

#include "Arguments.h"
#include "Scoring.h"

namespace topk::programs {

class Router {
public:
  using Float = dsl::Float;
  using Int = dsl::Int;

  explicit Router(const Options &options);

  /// With the soft cap, and with the bias if that applies to the logits.
  Float logitAt(Int id) const;
  Float biasAt(Int id) const;
  /// In the width that `ids` takes.
  Int toId(Int expert) const;

  int experts, groups, keptGroups, k, sharedExperts;
  Scoring scoring;
  bool renormalizes, hasBiasOnLogits;
  ElementType idType;

  // These are in the order of the kernel's parameters.
  dsl::Matrix<Float> logits;
  std::optional<dsl::Matrix<Float>> bias;
  Float scale;
  dsl::Matrix<Float> weights;
  dsl::Matrix<Int> ids;
  OptionalTrace trace;
  Int biasRow;
  std::optional<Float> softCap, epsilon, sharedWeight;
  /// Whether the row only pads its batch.
  dsl::Bool isPadding;
  std::optional<dsl::Matrix<Int>> sources;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_ROUTER_H
