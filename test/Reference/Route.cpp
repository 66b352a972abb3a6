// Routes a token by sorting the groups, and then the experts of the best ones.

#include "Reference/Math.h"
#include "Reference/Programs.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

using namespace topk;
using namespace topk::reference;

using Floats = std::vector<float>;
/// A merit, and the logit that breaks its ties.
using Standing = std::pair<float, float>;

static float lowestIfNan(float x) { return std::isnan(x) ? -INFINITY : x; }
static float below(float x, float peak) { return x == peak ? 0 : x - peak; }

/// For the scorings that need no other logit.
static float activate(float x, Scoring scoring) {
  if (scoring == Scoring::Sigmoid)
    return reference::sigmoid(x);
  return reference::sqrt(std::clamp(x, 0.0F, FLT_MAX) +
                         reference::log1p(reference::exp(-std::abs(x))));
}

/// Numbers in proportion to the scores. No logit is NaN, here and below.
static Floats findTerms(Floats logits, Scoring scoring) {
  float peak = std::ranges::max(logits);
  for (float &x : logits)
    x = scoring == Scoring::Softmax ? reference::exp(below(x, peak))
                                    : activate(x, scoring);
  return logits;
}

static Floats scoreExperts(Floats terms, Scoring scoring) {
  if (scoring != Scoring::Softmax)
    return terms;
  int64_t total = 0;
  for (float term : terms)
    total += toWeight(term);
  for (float &term : terms)
    term *= static_cast<float>(kUnitWeight) / static_cast<float>(total);
  return terms;
}

/// Each chosen expert's share of their scores.
static Floats renormalize(Floats terms, Floats logits, Scoring scoring) {
  auto sum = [&] { return std::accumulate(terms.begin(), terms.end(), 0.0F); };
  if (sum() < 0x1p-30F) {
    float peak = std::ranges::max(logits);
    if (scoring != Scoring::Softmax)
      for (float &x : logits)
        x = below(x, peak) - 17;
    terms = findTerms(logits, scoring);
  }
  float total = sum();
  for (float &term : terms)
    term /= total;
  return terms;
}

/// The positions of `standings`, best first.
static std::vector<int32_t> sortPositions(std::span<const Standing> standings) {
  std::vector<int32_t> positions(standings.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, [&](int32_t a, int32_t b) {
    return standings[a] > standings[b];
  });
  return positions;
}

/// Whether each group is kept.
static std::vector<bool> keepGroups(std::span<const Standing> experts,
                                    const Routing &routing) {
  size_t size = experts.size() / routing.groups;
  std::vector<Standing> groups(routing.groups);
  for (size_t group = 0; group < groups.size(); ++group) {
    auto members = experts.subspan(group * size, size);
    std::vector<int32_t> best = sortPositions(members);
    float second =
        !routing.bias.empty() && size > 1 ? members[best[1]].first : 0;
    groups[group] = {lowestIfNan(members[best[0]].first + second),
                     std::ranges::max(members, {}, &Standing::second).second};
  }
  std::vector<bool> isKept(routing.groups);
  std::vector<int32_t> order = sortPositions(groups);
  for (int32_t group : std::span(order).first(routing.keptGroups))
    isKept[group] = true;
  return isKept;
}

static Floats adjustLogits(std::span<const float> raw, const Routing &routing) {
  Floats logits(raw.begin(), raw.end());
  for (size_t id = 0; id < logits.size(); ++id) {
    if (float cap = routing.softCap; cap > 0 && std::isfinite(cap))
      logits[id] = cap * reference::tanh(logits[id] / cap);
    if (routing.biasOnLogits)
      logits[id] += routing.bias[id];
  }
  return logits;
}

std::vector<RoutedExpert> reference::routeRow(std::span<const float> raw,
                                              const Routing &routing) {
  Floats given = adjustLogits(raw, routing);
  Floats logits(given.size());
  std::ranges::transform(given, logits.begin(), lowestIfNan);
  Floats terms = findTerms(logits, routing.scoring);
  Floats scores = scoreExperts(terms, routing.scoring);
  std::vector<Standing> standings;
  for (size_t id = 0; id < logits.size(); ++id) {
    bool byLogit =
        routing.bias.empty() || routing.biasOnLogits || std::isnan(given[id]);
    standings.emplace_back(byLogit ? logits[id]
                                   : lowestIfNan(scores[id] + routing.bias[id]),
                           logits[id]);
  }

  std::vector<bool> isKept = keepGroups(standings, routing);
  size_t size = logits.size() / routing.groups;
  std::vector<RoutedExpert> experts;
  Floats chosenTerms, chosenLogits;
  for (int32_t id : sortPositions(standings))
    if (isKept[id / size] && std::ssize(experts) < routing.k) {
      experts.push_back({id, scores[id]});
      chosenTerms.push_back(terms[id]);
      chosenLogits.push_back(logits[id]);
    }
  if (routing.epsilon) {
    float total = 0;
    for (const RoutedExpert &expert : experts)
      total += expert.weight;
    for (RoutedExpert &expert : experts)
      expert.weight /= total + std::fmax(*routing.epsilon, FLT_MIN);
  } else if (routing.renormalize) {
    Floats shares = renormalize(chosenTerms, chosenLogits, routing.scoring);
    for (size_t slot = 0; slot < shares.size(); ++slot)
      experts[slot].weight = shares[slot];
  }
  for (RoutedExpert &expert : experts)
    expert.weight *= routing.scale;
  for (int32_t shared = 0; shared < routing.sharedExperts; ++shared)
    experts.push_back(
        {static_cast<int32_t>(logits.size()) + shared, routing.sharedWeight});
  return experts;
}
