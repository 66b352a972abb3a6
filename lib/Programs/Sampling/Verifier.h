// Checks a draft against the probabilities that it was drawn with.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_VERIFIER_H
#define TOPK_LIB_PROGRAMS_SAMPLING_VERIFIER_H

#include "Race.h"
#include "Request.h"

namespace topk::programs::sampling {

class Verifier {
public:
  Verifier(const Options &options, const Sequence &sequence);

  /// The row's token: its draft, if that is accepted, and otherwise a draw from
  /// what the target has in excess of the draft's probabilities. `plain`, a
  /// sample of the kept tokens, serves if there is no draft or no excess.
  Int verify(const Request &request, UInt key, const Pool &kept,
             const SumExp &softmax, Token draft, Bool isKept, Int plain) const;

private:
  Matrix<Float> probabilities;
  Int own, vocabulary;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_VERIFIER_H
