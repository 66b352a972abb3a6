// What happens to a logit before the temperature: a grammar's mask, a bias, and
// penalties for the tokens that a request has seen.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H
#define TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H

#include "Request.h"

namespace topk::programs::sampling {

/// Gives a token's new logit.
using Step = std::function<Float(Token)>;

class Processor {
public:
  /// The sequence's logits start with that of the token `firstId`.
  Processor(const Options &options, const Sequence &sequence, Int firstId);

  /// The row as the model gave it, and after the steps. Both have masked
  /// tokens.
  Pool raw() const;
  Pool processed() const;

  /// One token of each. It is masked if the row has no such token.
  Token raw(Int id) const;
  Token processed(Int id) const { return {process(raw(id)), id}; }

private:
  Float toLogit(Float element) const;
  Float process(Token token) const;

  Matrix<Float> logits;
  Int firstId;
  bool hasProbabilities;
  Logits elements;
  std::vector<Step> steps;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H
