// The outputs that tell how likely tokens were.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_LOGPROBS_H
#define TOPK_LIB_PROGRAMS_SAMPLING_LOGPROBS_H

#include "Request.h"

namespace topk::programs::sampling {

enum class LogprobsMode { None, Raw, Processed };

LogprobsMode readLogprobsMode(const Options &options);

/// The logarithm of a token's share of a softmax, or -inf if it is masked.
Float logprobOf(Token token, const SumExp &softmax, Float temperature);

struct LogprobOutputs {
  /// `samples` is the width of the tokens.
  LogprobOutputs(const Options &options, const Extent &rows,
                 const Extent &samples);

  /// How many of a pool's best tokens they need.
  int countNeeded(const Pool &pool) const;

  void writeLists(const Pool::Best &best, const SumExp &softmax,
                  Float temperature) const;

  Matrix<Float> logprobs;
  Matrix<Int> ranks;
  bool hasWideIds;
  /// The most tokens that the lists may be asked for. With 0 there are no
  /// lists.
  int mostListed;
  std::optional<Matrix<Int>> topTokens;
  std::optional<Matrix<Float>> topLogprobs;
};

/// A softmax over a pool, and its best tokens. All of that takes one read,
/// which a later pass over the pool's row can share.
class Logprobs {
public:
  /// `best` has at least as many places as the outputs need.
  Logprobs(const LogprobOutputs &outputs, Pool::Best best, SumExp softmax,
           Float temperature)
      : outputs(outputs), softmax(softmax), temperature(temperature),
        best(std::move(best)) {}

  void writeLists() const { outputs.writeLists(best, softmax, temperature); }
  /// Writes the logprob and the rank of one of the row's samples.
  void write(Int column, Token token) const;

private:
  const LogprobOutputs &outputs;
  SumExp softmax;
  Float temperature;
  Pool::Best best;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_LOGPROBS_H
