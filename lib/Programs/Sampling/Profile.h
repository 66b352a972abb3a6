// A histogram, by depth, of the weights of the tokens below a survey's head.
// Its weights are estimates with 32-bit totals, which is far quicker, so it
// tells where the nucleus ends only to within a bin or two.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_PROFILE_H
#define TOPK_LIB_PROGRAMS_SAMPLING_PROFILE_H

#include "Filters.h"

namespace topk::programs::sampling {

/// The bins that may hold both tokens of the nucleus and others, as one scalar.
struct Edge {
  Int first() const { return bins & 0xFFFF; }
  Int last() const { return bins >> 16; }

  Int bins;
};

class Profile {
public:
  /// The filters' total must not be below the row's.
  Profile(const Filters &filters, Float bar, Int columns);

  /// For a token below the bar. It is past the last bin for the lightest.
  Int binOf(Token token) const { return asInt(min(placeOf(token), kBins)); }

  /// Reads the row. The counted tokens below the bar must add from `least` to
  /// `most` to the head's weight.
  Edge findEdge(const Pool &all, const TokenTest &isCounted, Int least,
                Int most) const;

private:
  static constexpr int kBins = 512;

  Float depthOf(Token token) const;
  UInt placeOf(Token token) const;

  const Filters &filters;
  Float bar, size;
  /// The depth at which bin 0 lies.
  Float start;
  Float binsPerDepth;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_PROFILE_H
