#include "Logprobs.h"

using namespace topk;
using namespace topk::programs;
using namespace topk::programs::sampling;

constexpr int kMostListed = 1024;
/// A sample is usually among this many best tokens, and they then give its
/// rank.
constexpr int kLeastRanked = 64;

LogprobsMode sampling::readLogprobsMode(const Options &options) {
  return static_cast<LogprobsMode>(
      options.choice("logprobs", {"no", "raw", "processed"}));
}

Float sampling::logprobOf(Token token, const SumExp &softmax,
                          Float temperature) {
  auto wide = [](Float x) { return toFloat(x, ElementType::F64); };
  Float depth = select(token.logit == softmax.peak, 0,
                       (wide(token.logit) - softmax.peak) / temperature);
  return select(isUnmasked(token), float32(depth - log(softmax.total)),
                -INFINITY);
}

LogprobOutputs::LogprobOutputs(const Options &options, const Extent &rows,
                               const Extent &samples)
    : logprobs("logprobs", ElementType::F32, {rows, samples}),
      ranks("ranks", options.indexType("tokens"), {rows, samples}),
      hasWideIds(options.is("tokens", "i64")),
      mostListed(options.integer("top_logprobs", 0, kMostListed, 0)) {
  if (mostListed == 0)
    return;
  Layout list{rows, "<= " + std::to_string(mostListed)};
  topTokens.emplace("top_tokens", options.indexType("tokens"), list);
  topLogprobs.emplace("top_logprobs", ElementType::F32, list);
}

void LogprobOutputs::writeLists(const Pool::Best &best, const SumExp &softmax,
                                Float temperature) const {
  if (mostListed == 0)
    return;
  Set<Int> places = range(mostListed);
  topTokens->store(places.map([&](Entry<Int> e) {
    Int id = idOrPadding(best.at(e.index));
    return hasWideIds ? int64(id) : id;
  }));
  topLogprobs->store(places.map([&](Entry<Int> e) {
    return logprobOf(best.at(e.index), softmax, temperature);
  }));
}

int LogprobOutputs::countNeeded(const Pool &pool) const {
  return std::max(mostListed, pool.isInMemory ? kLeastRanked : 1);
}

void Logprobs::write(Int column, Token token) const {
  outputs.logprobs.write(column, logprobOf(token, softmax, temperature));
  auto rankAmong = [&](const Pool &others) {
    Int rank = count(
        others.logits.filter([&](Logit e) { return e.score >= token.logit; }));
    outputs.ranks.write(column, select(isUnmasked(token), rank, 0));
  };
  const Pool &all = best.source;
  if (!all.isInMemory)
    return rankAmong(all);
  either(
      !(token.logit <= best.last().logit) || !isUnmasked(token),
      [&] { rankAmong(best.pool()); }, [&] { rankAmong(all); });
}
