// The one read that a filtered row usually takes. It keeps the likeliest tokens
// and the luckiest, and roughly weighs the rest.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_SURVEY_H
#define TOPK_LIB_PROGRAMS_SAMPLING_SURVEY_H

#include "Filters.h"
#include "Race.h"

namespace topk::programs::sampling {

/// A model's logits have nearly all their weight in so many tokens.
inline constexpr int kLikelyKept = 768;
/// A top-k of up to so many is found on the chip, in a buffer of this size.
inline constexpr int kMostTopK = 1024, kMostOnChip = 7168;

/// A difference from a logit of up to this magnitude cannot overflow.
inline constexpr double kOrdinaryLogit = 0x1p100;

/// How many of the likeliest tokens to keep on the chip.
inline Int getHeadSize(const Request &request) {
  return max(select(request.k <= kMostTopK, request.k, 0), kLikelyKept);
}

class Survey {
public:
  Survey(const Request &request, const Race &race, const Pool &all);

  /// Whether all tokens of this logit or more are `near`. Those are the *head*.
  Bool holds(Float logit) const { return logit >= bar; }

  /// The weight of the head, and bounds on the row's.
  struct Weights {
    Int ofHead;
    /// The total of the row's `sumExp` lies between them.
    Float least, most;
  };
  Weights weigh(const Filters &filters) const;

  /// Whether `near` has the lucky tokens too, and not only the head. Then any
  /// other token arrives later than one at the bar would without luck. A top-k
  /// needs a head of its size, which lucky tokens would crowd out.
  Bool hasLucky;
  Float bar;
  Pool near;
  Float peak = 0;

private:
  Float oddsOf(Token token) const;

  Float rate;
  Int columns;
  /// The sum of all tokens' odds, in which one of the head counts as one at the
  /// bar.
  UInt cappedOdds = 0;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_SURVEY_H
