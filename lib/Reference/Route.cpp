// Routes a token by sorting the groups, and then the experts of the best ones.

#include "topk/Reference/Math.h"
#include "topk/Reference/Programs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace topk;
using namespace topk::reference;

static std::vector<float> scoreExperts(std::span<const float> logits,
                                       bool sigmoid) {
  std::vector<float> scores(logits.begin(), logits.end());
  if (sigmoid) {
    for (float &score : scores)
      score = 1 / (1 + reference::exp(-score));
    return scores;
  }
  float peak = -INFINITY;
  for (float logit : logits)
    if (logit > peak)
      peak = logit;
  int64_t total = 0;
  for (float &score : scores) {
    score = reference::exp(score - peak);
    total += toWeight(score);
  }
  for (float &score : scores)
    score /= static_cast<float>(total) / kUnitWeight;
  return scores;
}

static float lowestIfNan(float x) { return std::isnan(x) ? -INFINITY : x; }

/// The positions of `merits`, best first.
static std::vector<int32_t> sortPositions(std::span<const float> merits) {
  std::vector<int32_t> positions(merits.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(
      positions, [&](int32_t a, int32_t b) { return merits[a] > merits[b]; });
  return positions;
}

std::vector<RoutedExpert> reference::routeRow(std::span<const float> logits,
                                              const Routing &routing) {
  bool biased = !routing.bias.empty();
  std::vector<float> scores = scoreExperts(logits, routing.sigmoid);
  std::vector<float> choices(scores.size());
  for (size_t id = 0; id < scores.size(); ++id)
    choices[id] = lowestIfNan(scores[id] + (biased ? routing.bias[id] : 0));

  size_t size = scores.size() / routing.groups;
  std::vector<float> merits(routing.groups);
  for (size_t group = 0; group < merits.size(); ++group) {
    auto members = std::span(choices).subspan(group * size, size);
    std::vector<int32_t> best = sortPositions(members);
    merits[group] = lowestIfNan(members[best[0]] +
                                (biased && size > 1 ? members[best[1]] : 0));
  }
  std::vector<bool> isKept(routing.groups);
  std::vector<int32_t> groups = sortPositions(merits);
  for (int32_t group : std::span(groups).first(routing.keptGroups))
    isKept[group] = true;

  std::vector<RoutedExpert> experts;
  float total = 0;
  for (int32_t id : sortPositions(choices))
    if (isKept[id / size] && std::ssize(experts) < routing.k) {
      experts.push_back({id, scores[id]});
      total += scores[id];
    }
  for (RoutedExpert &expert : experts)
    expert.weight =
        expert.weight / (routing.renormalize ? total : 1) * routing.scale;
  return experts;
}
