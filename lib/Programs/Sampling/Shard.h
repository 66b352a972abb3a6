// One shard's part of a row, and what the earlier stages have told it about the
// rest. docs/sampling.md lists the stages.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_SHARD_H
#define TOPK_LIB_PROGRAMS_SAMPLING_SHARD_H

#include "Filters.h"
#include "Processor.h"

namespace topk::programs::sampling {

struct Shard {
  explicit Shard(const Options &options);

  const Options &options;
  Sequence sequence;
  Request request;
  Processor processor;
};

/// The matrix `best`: the rank of the best token, after the steps and before.
struct Peaks {
  /// Reads the whole row's, which are the least that any shard has written.
  Peaks();
  static void writeOwn(const Shard &shard);

  UInt rankOfProcessed;
  Float processed, raw;
};

/// Finds where top-k and top-p cut the whole row, a digit of the last token's
/// rank in each round. A round is a histogram that the shards add up. Every
/// launch replays the rounds so far from their sums, so that there is no other
/// state.
class Narrowing {
public:
  static constexpr int kDigitBits = 10, kBins = 1 << kDigitBits;

  Narrowing(const Shard &shard, const Peaks &peaks);

  /// The shard's histogram for the next round.
  Histogram measureNext() const;
  /// Once all rounds are done: whether the filters keep a token.
  Bool keeps(Token token) const;

private:
  /// The ranks that start with `digits`, after so many rounds.
  struct Prefix {
    UInt digits;
    Int rounds;
    /// Whether the whole row reaches the filter's target.
    Bool exists;
  };

  Prefix replay(Int::Arg firstRound,
                const std::function<Int(Int)> &targetOf) const;
  Cut toCut(const Prefix &last, Bool applies, bool keepsTies) const;

  const Shard &shard;
  /// A rank here is a key, and an id of `idBits`.
  int digitCount, idBits;
  Filters filters;
  Matrix<Int> sums;
  Int roundsDone;
  Prefix byCount, byMass;
  Cut topK, topP;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_SHARD_H
