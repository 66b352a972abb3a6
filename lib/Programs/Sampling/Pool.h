// Sets of tokens.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_POOL_H
#define TOPK_LIB_PROGRAMS_SAMPLING_POOL_H

#include "../Descending.h"

#include <functional>
#include <optional>

namespace topk::programs::sampling {

using namespace dsl;
using Logits = Set<Float>;
using Logit = Entry<Float>;

struct Token {
  Float logit;
  Int id;

  /// Lower for a higher logit, and among equals for a lower id.
  UInt rank() const { return rankOf({logit, id}); }
};

using TokenTest = std::function<Bool(Token)>;

inline Bool isUnmasked(Token token) { return token.logit > -INFINITY; }

inline Float withoutNan(Token token) { return max(token.logit, -INFINITY); }

/// What a list of tokens holds for this one: -1 if it is masked.
inline Int idOrPadding(Token token) {
  return select(isUnmasked(token), token.id, -1);
}

/// Some of a row's tokens.
struct Pool {
  /// Its n best, but no more than `size`. An entry's index is then its place.
  struct Best;
  Best best(Int::Arg n, int size) const;

  /// Gives the entries keys in the order of their tokens' ranks.
  std::function<UInt(Logit)> order() const {
    if (idsRise)
      return keyOf;
    return [*this](Logit e) { return tokenOf(e).rank(); };
  }

  Token tokenOf(Logit e) const { return {e.score, idOf(e.index)}; }

  Pool filter(const TokenTest &keep) const {
    return with(logits.filter([&](Logit e) { return keep(tokenOf(e)); }));
  }

  /// The set of what `function` gives for each token.
  auto map(auto function) const {
    return logits.map([&](Logit e) { return function(tokenOf(e)); });
  }

  /// The same tokens with other logits, or some of them.
  Pool with(Logits others) const { return {others, isInMemory, idOf, idsRise}; }

  /// The same tokens, kept on the chip if there are no more than `most`.
  Pool compacted(int most) const {
    return {compact(logits, most), false, idOf, idsRise};
  }

  Logits logits;
  /// Whether visiting them takes a read of the row.
  bool isInMemory = true;
  /// The id of the token at an index.
  std::function<Int(Int)> idOf = std::identity();
  /// Whether, of equal logits, the lower index has the lower id.
  bool idsRise = true;
};

struct Pool::Best {
  /// It is masked if there is no token at that place.
  Token at(Int::Arg place) const {
    Bool exists = place >= 0 && place < top.count;
    return source.tokenOf({select(exists, top.scores.at(place), -INFINITY),
                           top.indices.at(place)});
  }

  /// The unmasked ones.
  Pool pool() const {
    Logits places =
        range(size).map([&](Entry<Int> e) { return at(e.index).logit; });
    return Pool{places, false, [*this](Int place) { return at(place).id; }}
        .filter(isUnmasked);
  }

  /// The last of the places that were asked for.
  Token last() const { return at(wanted - 1); }

  Pool source;
  Ranking<Float> top;
  Int wanted;
  int size;
};

inline Pool::Best Pool::best(Int::Arg n, int size) const {
  return {*this, ranking(logits, n, size, order()), int32(min(n, size)), size};
}

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_POOL_H
