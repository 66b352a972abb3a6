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

/// Some of a row's tokens. An entry's index is its token's id, except in a
/// ranking, where it is the token's place.
struct Pool {
  static Pool of(Ranking<Float> top, int size) {
    Logits places = range(size).map([&](Entry<Int> e) {
      return select(e.index < top.count, top.scores.at(e.index), -INFINITY);
    });
    return Pool{places, false, [=](Int place) { return top.indices.at(place); }}
        .filter(isUnmasked);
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
  Pool with(Logits others) const { return {others, isInMemory, idOf}; }

  /// The same tokens, kept on the chip if there are no more than `most`.
  Pool compacted(int most) const {
    return {compact(logits, most), false, idOf};
  }

  Logits logits;
  /// Whether visiting them takes a read of the row.
  bool isInMemory = true;
  std::function<Int(Int)> idOf = std::identity();
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_POOL_H
