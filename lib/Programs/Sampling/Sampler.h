// One row of sampling: its arguments, and all that follows once it is known
// which tokens are kept.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_SAMPLER_H
#define TOPK_LIB_PROGRAMS_SAMPLING_SAMPLER_H

#include "Logprobs.h"
#include "Processor.h"
#include "Verifier.h"

namespace topk::programs::sampling {

/// The ways that a row can take, as the trace labels them.
enum class Path { FewTokens = 1, WholeRow, NoFilter, Head };

struct Sampler {
  explicit Sampler(const Options &options);

  /// Whether an output depends on where the filters cut, and not only on the
  /// first token to arrive.
  bool needsKeptSet() const {
    return hasManySamples || mode == LogprobsMode::Processed || kept ||
           verifier;
  }

  /// Each path makes its own where it needs one, so that the key takes no
  /// registers before that.
  Race makeRace() const {
    return {seed.drawBits(), request.coldness, !request.isGreedy};
  }

  void note(Path path) const { trace.note(static_cast<int32_t>(path)); }

  Sequence sequence;
  Request request;
  Seed seed;
  Processor processor;
  bool hasManySamples;
  LogprobsMode mode;
  Matrix<Int> tokens;
  std::optional<LogprobOutputs> logprobs;
  std::optional<Matrix<Int>> kept;
  std::optional<Verifier> verifier;
  OptionalTrace trace;
};

/// Writes a row's outputs. Making one takes the raw logprobs' read, so it comes
/// just before the pass over the row that is to share that read.
class Answer {
public:
  Answer(const Sampler &sampler, Path path);
  /// The same, but it ranks at least `n` tokens of the processed row, and no
  /// more than `size`.
  static std::pair<Answer, Pool::Best> withRanking(const Sampler &sampler,
                                                   Path path, Int n, int size);

  /// For a sampler that does not need the kept set.
  void write(Int id) const;
  /// Draws from the tokens of `pool` that are kept. No other token is.
  void draw(const Pool &pool, const TokenTest &isKept) const;

private:
  explicit Answer(const Sampler &sampler) : s(sampler) {}
  Pool::Best rankRaw(Int::Arg n, int size);
  void writeSample(Int column, Int id,
                   const std::optional<Logprobs> &logprobs) const;

  const Sampler &s;
  std::optional<Logprobs> raw;
};

/// The `sumExp` of a pool whose masked tokens may be NaN.
SumExp softmaxOf(const Pool &pool, Float coldness);

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_SAMPLER_H
