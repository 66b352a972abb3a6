// What happens to a logit before the temperature: a grammar's mask, a bias, and
// penalties for the tokens that a request has seen.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H
#define TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H

#include "Request.h"

namespace topk::programs::sampling {

struct Step {
  /// Gives a token's new logit.
  std::function<Float(Token)> apply;
  /// Whether that may be higher, by a test that is cheap.
  std::function<Bool(Int id)> mayRaise;
};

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
  /// The same as `processed`, but quicker to search for its best tokens, since
  /// only those that may be high go through the steps.
  Pool capped() const;

  /// Whether the processed row is the raw one.
  bool isIdle() const { return !isAllowed && steps.empty(); }

  /// One token of each. It is masked if the row has no such token.
  Token raw(Int id) const;
  Token processed(Int id) const { return {process(raw(id)), id}; }

private:
  Float toLogit(Float element) const;
  Float mask(Token token) const;
  Float process(Token token) const;

  Matrix<Float> logits;
  Columns columns;
  bool hasProbabilities;
  Logits elements;
  /// The grammar's test of an id, if there is one.
  std::function<Bool(Int)> isAllowed;
  std::vector<Step> steps;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_PROCESSOR_H
