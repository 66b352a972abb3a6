// What happens to a logit before the temperature: a grammar's mask, a bias, and
// penalties for the tokens that a request has seen.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H
#define TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H

#include "Request.h"

namespace topk::programs::sampling {

/// Gives a token's new logit.
using Step = std::function<Float(Token)>;

/// Which token each column of the logits is for.
struct Columns {
  /// Those from `firstId` up.
  static Columns from(Int firstId);
  /// Declares `ids`, which names them.
  static Columns listed(const Options &options, const Sequence &sequence);

  std::function<Int(Int)> idOf, columnOf;
  bool isList = false;
};

class Processor {
public:
  Processor(const Options &options, const Sequence &sequence, Columns columns);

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
  Columns columns;
  bool hasProbabilities;
  Logits elements;
  std::vector<Step> steps;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H
