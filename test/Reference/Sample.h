// The definition of sampling, for one row. It sorts the whole vocabulary, and
// times every token.

#ifndef TOPK_TEST_REFERENCE_SAMPLE_H
#define TOPK_TEST_REFERENCE_SAMPLE_H

#include <cstdint>
#include <span>
#include <vector>

namespace topk::reference {

// In these two, each default has the effect of leaving the parameter out.

struct Penalties {
  float repetition = 1, frequency = 0, presence = 0;
};

struct Sampling {
  enum class Convention { HuggingFace, Vllm, Sglang };

  float temperature = 1;
  int64_t topK = 0;
  float topP = 1, minP = 0;
  uint64_t seed = 0, offset = 0;
  /// The row's place among those that share its seed.
  uint64_t stream = 0;
  Convention convention = Convention::HuggingFace;
  bool topKKeepsTies = false, topPKeepsTies = false;
};

float penalize(float logit, bool isInPrompt, int64_t timesInOutput,
               const Penalties &penalties);

/// A softmax over some of a row's tokens. The token -1 stands for none.
class Distribution {
public:
  /// That of all the unmasked tokens.
  explicit Distribution(std::span<const float> logits);
  /// That of the tokens that the filters keep.
  Distribution(std::span<const float> logits, const Sampling &sampling);

  /// Best first.
  const std::vector<int32_t> &getTokens() const { return tokens; }
  float logprobOf(int32_t token) const;
  int32_t rankOf(int32_t token) const;

  std::vector<int32_t> draw(int32_t n) const;
  /// The draft if it is accepted, or the token that replaces it.
  int32_t verify(int64_t draft, std::span<const float> draftProbs) const;

private:
  float depth(float logit, float other) const;
  float getTotal() const;
  void applyFilters();

  std::vector<float> logits;
  std::vector<int32_t> tokens;
  Sampling sampling;
  bool isGreedy;
  float temperature, total = 0;
};

/// Returns how many leading tokens equal their drafts, and sets those after the
/// next one to -1.
size_t acceptChain(std::span<int64_t> tokens, std::span<const int64_t> drafts);

} // namespace topk::reference

#endif // TOPK_TEST_REFERENCE_SAMPLE_H
