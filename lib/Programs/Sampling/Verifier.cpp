#include "Verifier.h"

using namespace topk;
using namespace topk::programs::sampling;

Verifier::Verifier(const Options &options, const Sequence &sequence)
    : probabilities(
          "draft_probs", options.floatType("draft_probs"),
          {"sequences * " + std::to_string(sequence.draftCount) + " (drafts)",
           "vocabulary"}),
      own(sequence.own.row * sequence.draftCount + sequence.position),
      vocabulary(sequence.logits.columns()) {}

Int Verifier::verify(const Request &request, UInt key, const Pool &kept,
                     const SumExp &softmax, Token draft, Bool isKept,
                     Int plain) const {
  Float unit = reciprocal(softmax.total);
  auto ofTarget = [&](Token token) {
    return exp(request.depth(token.logit, softmax.peak)) * unit;
  };
  auto ofDraft = [&](Token token) {
    Float given = float32(probabilities.at(own, token.id, 0));
    return select(given > 0, given, 0);
  };
  // The draft may have been drawn with the row's own key, so these are others.
  UInt coin = philox(key, 0, 1);
  Race race{philox(key, 0, 2), float32(1)};
  Float uniform = toFloat(resize(coin >> 40, 32)) * 0x1p-24;
  Bool isAccepted = isKept && uniform * ofDraft(draft) < ofTarget(draft);

  auto drawExcess = [&] {
    Pool excess = kept.with(kept.map(
        [&](Token token) { return log(ofTarget(token) - ofDraft(token)); }));
    Arrival first = Heat(race, excess, std::nullopt).first();
    return select(first.exists(), first.id(), plain);
  };
  return choose(draft.id >= 0 && draft.id < vocabulary && !isAccepted,
                drawExcess,
                [&] { return select(isAccepted, draft.id, plain); });
}
