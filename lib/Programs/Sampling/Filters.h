// Top-k, top-p and min-p. Each keeps a prefix of the tokens, from the best
// down.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_FILTERS_H
#define TOPK_LIB_PROGRAMS_SAMPLING_FILTERS_H

#include "Request.h"

namespace topk::programs::sampling {

/// A prefix of the unmasked tokens.
struct Cut {
  /// Keeps them all.
  Cut();
  /// Keeps those up to a rank, and with `keepsTies` all that have its logit.
  Cut(UInt last, bool keepsTies);

  Bool operator()(Token token) const;
  /// The lowest logit that it may keep.
  Float getLowest() const;

  UInt last;
};

/// The rank of the pool's k-th best token, or the highest rank if it has fewer.
UInt findLast(const Request &request, const Pool &pool);

/// A row's filters, once its best logit is known.
class Filters {
public:
  /// `total` is that of the row's `sumExp`. Without it, top-p must not be a
  /// share of the whole row.
  Filters(const Request &request, Float peak,
          std::optional<Float> total = std::nullopt);

  /// It has 64 bits, so that many can be added.
  Int weightOf(Token token) const;
  Int weigh(const Pool &pool) const;
  Bool passesMinP(Token token) const;

  /// What top-k keeps of the pool.
  Cut cutByCount(const Pool &pool) const;

  /// Whether top-p counts a token that top-k has kept.
  Bool isCounted(Token token) const;
  /// The weight that top-p's prefix must reach, given that of the counted
  /// tokens.
  Int getTarget(Int counted) const { return getTarget(counted, total); }
  /// The same for another total. It never falls as that grows.
  Int getTarget(Int counted, Float ofRow) const;
  /// What top-p keeps of the tokens that top-k has kept. `order` gives their
  /// entries keys in the order of their ranks.
  Cut cutByMass(const Pool &topK,
                const std::function<UInt(Logit)> &order) const;
  /// Whether `other` counts toward the weight that precedes `token`.
  Bool precedes(Token other, Token token) const;

  /// Whether `head`, which holds the `size` tokens above `bar`, is all that the
  /// filters need.
  Bool needOnly(const Pool &head, Int size, Float bar) const;

  const Request &request;
  Float peak, total;
  /// Whether top-p is a share of the whole row.
  Bool countsAll;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_FILTERS_H
