// Draws tokens by racing them. Each arrives after a random time, at a rate that
// is its weight, so the first to arrive is a sample. A token's time depends on
// its own id and logit alone. The race therefore needs no sum of the weights,
// and any set that holds the winner gives that winner.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_RACE_H
#define TOPK_LIB_PROGRAMS_SAMPLING_RACE_H

#include "Pool.h"

namespace topk::programs::sampling {

/// When a token arrives, and which it is, as one integer: lower is earlier.
struct Arrival {
  /// Whether any token has arrived. If not, the id is -1.
  Bool exists() const { return ~bits != 0; }
  Int id() const { return asInt(resize(bits, 32)); }
  /// Minus the logarithm of the time.
  Float speed() const {
    return scoreOf(~resize(bits >> 64, 64), ElementType::F64);
  }

  UInt bits;
};

struct Race {
  /// A token's 32 random bits. The lower they are, the luckier it is.
  UInt hash(Int id) const;
  /// The part of a token's speed that is luck: a Gumbel variate.
  Float luckOf(Int id) const;
  Arrival arrivalOf(Token token) const;
  /// The first to arrive of all in the pool.
  Arrival run(const Pool &pool) const;

  /// At least the token's speed over the coldness, but for its last rounding,
  /// and a tenth of the work. It is above -inf unless the token is masked.
  Float bound(Token token) const;

  UInt key;
  Float coldness;
  /// Without luck, the best token wins.
  Bool hasLuck = true;
};

/// A pool's race. Of a pool in memory, it times only the few tokens whose bound
/// is high, unless that leaves the winner in doubt. A token that is masked or
/// NaN never arrives.
class Heat {
public:
  /// `places` is how many of the first arrivals will be asked for, or nothing
  /// if there is only one call of `first`.
  Heat(const Race &race, const Pool &pool, std::optional<Int> places);
  /// `favourites` has every token of the pool whose speed, over the coldness,
  /// is above `bar`.
  Heat(const Race &race, Pool pool, Pool favourites, Float bar)
      : race(race), pool(std::move(pool)), favourites(std::move(favourites)),
        bar(bar) {}

  /// The first to arrive of the tokens that are `eligible`.
  Arrival first(const TokenTest &eligible = [](Token) {
    return Bool(true);
  }) const;

  /// The first to arrive after `last`.
  Arrival next(Arrival last) const;

  /// The winner of another race, among the tokens that have arrived by `last`.
  Arrival rerun(const Race &other, Arrival last) const;

private:
  /// Whether all tokens that arrive by then are among the favourites.
  Bool isCovered(Arrival arrival) const;

  Race race;
  Pool pool, favourites;
  Float bar = NAN;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_RACE_H
