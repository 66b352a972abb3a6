#include "Reference/Sample.h"

#include "Reference/Math.h"
#include "Reference/Sums.h"

#include <algorithm>
#include <cfloat>
#include <tuple>

using namespace topk;
using namespace topk::reference;

float reference::penalize(float logit, bool isInPrompt, int64_t timesInOutput,
                          const Penalties &penalties) {
  auto orOff = [](float x) { return std::isfinite(x) ? x : 0; };
  float repetition = std::min(orOff(penalties.repetition), 0x1p126F);
  if ((isInPrompt || timesInOutput > 0) && repetition >= FLT_MIN)
    logit *= logit > 0 ? 1 / repetition : repetition;
  if (timesInOutput > 0)
    logit -=
        std::fma(orOff(penalties.frequency), static_cast<float>(timesInOutput),
                 orOff(penalties.presence));
  return logit;
}

//===----------------------------------------------------------------------===//
// The kept tokens
//===----------------------------------------------------------------------===//

Distribution::Distribution(std::span<const float> logits)
    : Distribution(logits, {}) {}

Distribution::Distribution(std::span<const float> given,
                           const Sampling &sampling)
    : logits(given.begin(), given.end()), sampling(sampling),
      isGreedy(!(sampling.temperature > 0)),
      temperature(
          isGreedy ? 1
                   : std::clamp(sampling.temperature, FLT_MIN, 1 / FLT_MIN)) {
  for (int32_t token = 0; token < std::ssize(logits); ++token)
    if (logits[token] > -INFINITY)
      tokens.push_back(token);
  std::ranges::stable_sort(
      tokens, [&](int32_t a, int32_t b) { return logits[a] > logits[b]; });
  if (tokens.empty())
    return;
  if (isGreedy)
    tokens.resize(1);
  else
    applyFilters();
  total = getTotal();
}

float Distribution::depth(float logit, float other) const {
  return logit == other ? 0 : (logit - other) * (1 / temperature);
}

float Distribution::getTotal() const {
  std::vector<double> kept;
  kept.reserve(tokens.size());
  for (int32_t token : tokens)
    kept.push_back(logits[token]);
  return sumExp(kept, kept.front(), 1 / temperature);
}

void Distribution::applyFilters() {
  using enum Sampling::Convention;
  using Wide = unsigned __int128;
  auto depthAt = [&](size_t place) {
    return depth(logits[tokens[place]], logits[tokens.front()]);
  };
  auto withTies = [&](size_t size, bool keepsTies) {
    while (keepsTies && size < tokens.size() &&
           logits[tokens[size]] == logits[tokens[size - 1]])
      ++size;
    return size;
  };
  bool hasTopK = sampling.topK > 0 && sampling.topK < std::ssize(logits),
       hasMinP = sampling.minP > 0;
  size_t byTopK = tokens.size(), byMinP = tokens.size(), byTopP = tokens.size();
  if (hasTopK)
    byTopK = withTies(std::min<size_t>(sampling.topK, tokens.size()),
                      sampling.topKKeepsTies);
  while (hasMinP && depthAt(byMinP - 1) < log(std::min(sampling.minP, 1.0F)))
    --byMinP;

  if (sampling.topP < 1) {
    Wide counted = 0;
    if (sampling.convention == Sglang ||
        (!hasTopK && !(sampling.convention == Vllm && hasMinP)))
      counted = static_cast<Wide>(
          std::nextafter(std::nextafter(getTotal(), 0.0F), 0.0F) * kUnitWeight);
    else
      for (size_t place = 0; place < byTopK; ++place)
        if (sampling.convention != Vllm || place < byMinP)
          counted += toWeight(exp(depthAt(place)));
    auto p = static_cast<Wide>(
        std::max(std::nextafter(sampling.topP, 0.0F), 0.0F) * kUnitWeight);
    Wide target = (counted * p + kUnitWeight - 1) / kUnitWeight, before = 0;
    byTopP = 0;
    do
      before += toWeight(exp(depthAt(byTopP++)));
    while (before < target && byTopP < tokens.size());
    byTopP = withTies(byTopP, sampling.topPKeepsTies);
  }
  tokens.resize(std::min({byTopK, byMinP, byTopP}));
}

float Distribution::logprobOf(int32_t token) const {
  if (token < 0)
    return -INFINITY;
  double logit = logits[token], peak = logits[tokens.front()];
  return static_cast<float>((logit == peak ? 0 : (logit - peak) / temperature) -
                            log(total));
}

int32_t Distribution::rankOf(int32_t token) const {
  return static_cast<int32_t>(std::ranges::count_if(tokens, [&](int32_t other) {
    return token >= 0 && logits[other] >= logits[token];
  }));
}

//===----------------------------------------------------------------------===//
// The race
//===----------------------------------------------------------------------===//

static uint32_t hashToken(uint64_t key, int32_t token) {
  auto fold = [](uint32_t x, uint64_t factor) {
    return static_cast<uint32_t>(x * factor >> 32 ^ x * factor);
  };
  auto low = static_cast<uint32_t>(key),
       high = static_cast<uint32_t>(key >> 32);
  uint32_t spread = static_cast<uint32_t>(token) * 0x9E3779B1U + low;
  return fold(fold(spread, 0xD2511F53) ^ high, 0xCD9E8D57) ^ low;
}

static float luckOf(uint64_t key, int32_t token) {
  float u = std::min(
      std::fma(static_cast<float>(hashToken(key, token)), 0x1p-32F, 0x1p-33F),
      1 - 0x1p-24F);
  return -reference::log(u < 0x1p-6F ? u * polynomial(u, {1 / 3.0, 0.5, 1})
                                     : -reference::log(1 - u));
}

/// The first n of the tokens to arrive, in order.
static std::vector<int32_t> runRace(std::span<const int32_t> tokens,
                                    std::span<const float> logits,
                                    double coldness, uint64_t key, size_t n) {
  std::vector<std::tuple<double, uint32_t, int32_t>> arrivals;
  for (int32_t token : tokens)
    arrivals.emplace_back(-(logits[token] * coldness + luckOf(key, token)),
                          hashToken(key, token), token);
  std::vector<int32_t> first(std::min(n, tokens.size()));
  std::ranges::partial_sort(arrivals, arrivals.begin() + std::ssize(first));
  for (size_t place = 0; place < first.size(); ++place)
    first[place] = std::get<2>(arrivals[place]);
  return first;
}

std::vector<int32_t> Distribution::draw(int32_t n) const {
  if (tokens.empty() || n == 0)
    return std::vector<int32_t>(n, -1);
  uint64_t key = randomBits(sampling.seed, sampling.offset, sampling.stream);
  std::vector<int32_t> order = runRace(tokens, logits, 1 / temperature, key, n);
  auto timeOf = [&](int32_t token, uint64_t own) -> double {
    return exp(luckOf(key, order[0]) - luckOf(own, token) -
               depth(logits[token], logits[order[0]]));
  };
  std::vector<int32_t> samples{order[0]};
  double now = 1;
  for (size_t seen = 1; std::ssize(samples) < n;) {
    uint64_t again = randomBits(key, samples.size());
    int32_t repeated = runRace(std::span(order).first(seen), logits,
                               1 / temperature, again, 1)[0];
    now += timeOf(repeated, again);
    if (seen < order.size() && timeOf(order[seen], key) <= now) {
      now = timeOf(order[seen], key);
      samples.push_back(order[seen++]);
    } else {
      samples.push_back(repeated);
    }
  }
  return samples;
}

int32_t Distribution::verify(int64_t draft,
                             std::span<const float> draftProbs) const {
  if (draft < 0 || draft >= std::ssize(logits))
    return draw(1)[0];
  uint64_t key = randomBits(sampling.seed, sampling.offset, sampling.stream);
  float uniform = static_cast<float>(randomBits(key, 0, 1) >> 40) * 0x1p-24F;
  std::vector<float> excess(logits.size());
  std::vector<int32_t> inExcess;
  for (int32_t token : tokens) {
    float p = exp(depth(logits[token], logits[tokens.front()])) * (1 / total);
    float q = draftProbs[token] > 0 ? draftProbs[token] : 0;
    if (token == draft && uniform * q < p)
      return token;
    excess[token] = log(p - q);
    if (p > q)
      inExcess.push_back(token);
  }
  return inExcess.empty()
             ? draw(1)[0]
             : runRace(inExcess, excess, 1, randomBits(key, 0, 2), 1)[0];
}

size_t reference::acceptChain(std::span<int64_t> tokens,
                              std::span<const int64_t> drafts) {
  size_t accepted = 0;
  while (accepted < drafts.size() && tokens[accepted] >= 0 &&
         tokens[accepted] == drafts[accepted])
    ++accepted;
  std::ranges::fill(tokens.subspan(accepted + 1), -1);
  return accepted;
}
