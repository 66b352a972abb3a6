// A histogram, by depth, of the weights of the tokens that lie between a
// survey's head and a race's first arrival. Its weights are estimates with
// 32-bit totals, which is far quicker, so it tells only roughly what precedes a
// token.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_PROFILE_H
#define TOPK_LIB_PROGRAMS_SAMPLING_PROFILE_H

#include "Filters.h"

namespace topk::programs::sampling {

/// The bins that may hold both tokens of the nucleus and others, as one scalar.
using Edge = Int;

/// What a profile tells of a token. It may tell neither.
struct Verdict {
  Bool isInside, isOutside;
};

class Profile {
public:
  /// `first` lies below the bar. The filters' total must not be below the
  /// row's.
  Profile(const Filters &filters, Float bar, Token first);

  /// Reads the row. The nucleus must add from `least` to `most` to the head's
  /// weight.
  Edge findEdge(const Pool &all, Float least, Float most) const;
  /// For `first`, or a better token below the bar.
  Verdict judge(Token token, Edge edge) const;

private:
  static constexpr int kBins = 256;

  /// The token's weight is 2 to this power, if that of one at the top is 1.
  Float powerOf(Float logit) const;
  Int binOf(Token token) const;

  const Filters &filters;
  Float bar;
  Token first;
  Float rate;
  /// The logit at which bin 0 lies.
  Float top;
  Float binsPerPower;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_PROFILE_H
