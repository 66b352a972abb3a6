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

Logprobs::Logprobs(const LogprobOutputs &outputs, const Pool &pool,
                   SumExp softmax, Float temperature)
    : outputs(outputs), pool(pool), softmax(softmax), temperature(temperature),
      size(std::max(outputs.mostListed, pool.isInMemory ? kLeastRanked : 1)),
      top(ranking(pool.logits, size, size, keyOf)) {}

void Logprobs::writeLists() const {
  if (outputs.mostListed == 0)
    return;
  auto listEach = [&](auto function) {
    return range(outputs.mostListed).map([&](Entry<Int> e) {
      Float logit = select(e.index < top.count, top.scores.at(e.index), NAN);
      return function(pool.tokenOf({logit, top.indices.at(e.index)}));
    });
  };
  outputs.topTokens->store(listEach([&](Token token) {
    Int id = select(isUnmasked(token), token.id, -1);
    return outputs.hasWideIds ? int64(id) : id;
  }));
  outputs.topLogprobs->store(listEach(
      [&](Token token) { return logprobOf(token, softmax, temperature); }));
}

void Logprobs::write(Int column, Token token) const {
  outputs.logprobs.write(column, logprobOf(token, softmax, temperature));
  auto rankAmong = [&](const Pool &others) {
    Int rank = count(
        others.logits.filter([&](Logit e) { return e.score >= token.logit; }));
    outputs.ranks.write(column, select(isUnmasked(token), rank, 0));
  };
  if (!pool.isInMemory)
    return rankAmong(pool);
  either(
      top.count < size || !(token.logit <= top.scores.at(size - 1)) ||
          !isUnmasked(token),
      [&] { rankAmong(Pool::of(top, size)); }, [&] { rankAmong(pool); });
}
