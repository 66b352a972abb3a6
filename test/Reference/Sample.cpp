// Draws a token by sorting the whole vocabulary.

#include "Reference/Math.h"
#include "Reference/Programs.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

using namespace topk;
using namespace topk::reference;
using Wide = unsigned __int128;

static int64_t toFixed(float value, float ifNan) {
  return static_cast<int64_t>(
      std::clamp(std::isnan(value) ? ifNan : value, 0.0F, 1.0F) * kUnitWeight);
}

int32_t reference::sampleRow(std::span<const float> logits,
                             const Sampling &sampling) {
  std::vector<int32_t> tokens;
  for (int32_t token = 0; token < std::ssize(logits); ++token)
    if (logits[token] > -INFINITY)
      tokens.push_back(token);
  if (tokens.empty())
    return -1;
  std::ranges::stable_sort(
      tokens, [&](int32_t a, int32_t b) { return logits[a] > logits[b]; });
  if (!(sampling.temperature > 0))
    return tokens.front();
  if (sampling.topK > 0 && sampling.topK < std::ssize(tokens))
    tokens.resize(sampling.topK);

  float peak = logits[tokens.front()];
  float scale = std::max(1 / sampling.temperature, FLT_MIN);
  std::vector<int64_t> sums;
  int64_t total = 0, aboveMinP = 0;
  for (int32_t token : tokens) {
    int64_t weight =
        toWeight(exp(std::fmin((logits[token] - peak) * scale, 0.0F)));
    sums.push_back(total += weight);
    if (weight >= toFixed(sampling.minP, 0))
      aboveMinP += weight;
  }
  auto firstToReach = [&](Wide target) {
    return std::ranges::lower_bound(sums, static_cast<int64_t>(target));
  };
  Wide share =
      Wide(total) *
      toFixed(sampling.topP < 1 ? std::nextafter(sampling.topP, 0.0F) : 1, 1);
  int64_t mass = std::min(
      *firstToReach((share + kUnitWeight - 1) / kUnitWeight), aboveMinP);
  Wide drawn =
      Wide(randomBits(sampling.seed, sampling.offset, sampling.stream)) *
          mass >>
      64;
  return tokens[firstToReach(drawn + 1) - sums.begin()];
}
