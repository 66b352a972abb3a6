// The stages by which shards of a vocabulary find the candidates that `sample`
// then draws from, and the logprobs of what it has drawn. The caller combines
// the shards' outputs after each stage.

#include "Library.h"
#include "Sampling/Logprobs.h"
#include "Sampling/Race.h"
#include "Sampling/Shard.h"

using namespace topk;
using namespace topk::programs;
using namespace topk::programs::sampling;

static void sumWeights(const Shard &s) {
  Float peak = Peaks().processed;
  Matrix<Float>("total", ElementType::F64, {.columns = 1})
      .write(0, partOfSumExp(s.processor.processed().filter(isUnmasked).logits,
                             peak, s.request.coldness));
}

static void narrow(const Shard &s) {
  Table<Int> bins = totals(Narrowing(s, Peaks()).measureNext());
  Matrix<Int>("round", ElementType::I64, {.columns = Narrowing::kBins})
      .store(range(Narrowing::kBins).map([&](Entry<Int> e) {
        return bins.at(e.index);
      }));
}

/// The shard's tokens that the filters keep.
static Pool findKept(const Shard &s, const Peaks &peaks) {
  Narrowing narrowing(s, peaks);
  return s.processor.processed().filter(
      [&](Token token) { return narrowing.keeps(token); });
}

namespace {
/// Tokens that a shard sends to the others, padded with the id -1.
struct Offers {
  Offers(const std::string &prefix, const Extent &width)
      : ids(prefix + "_ids", ElementType::I32, {.columns = width}),
        logits(prefix + "_logits", ElementType::F32, {.columns = width}) {}

  void store(const Pool::Best &best) const {
    Set<Int> places = range(best.size);
    ids.store(places.map(
        [&](Entry<Int> e) { return idOrPadding(best.at(e.index)); }));
    logits.store(
        places.map([&](Entry<Int> e) { return best.at(e.index).logit; }));
  }
  void write(Int column, Token token) const {
    ids.write(column, idOrPadding(token));
    logits.write(column, token.logit);
  }

  /// Those of all shards, side by side.
  Pool read() const {
    Pool all{
        .logits = logits.load(row()).entries,
        .idOf = [ids = ids](Int column) { return ids.at(row(), column, -1); },
        .idsRise = false};
    return all.filter([](Token token) { return token.id >= 0; });
  }

  Matrix<Int> ids;
  Matrix<Float> logits;
};
} // namespace

constexpr int kMostOffered = 1024;

/// With a small top-k, the best tokens are all that sampling needs.
static void offerBest(const Shard &s) {
  int most = s.options.integer("offered", 1, kMostOffered);
  Offers offers("offered", "<= " + std::to_string(most));
  offers.store(s.processor.processed().best(offers.ids.columns(), most));
}

/// The first n to arrive in a shard hold all of its part in n samples.
static void offerFirst(const Shard &s) {
  const Request &request = s.request;
  bool hasFilter = request.hasTopK || request.hasTopP || request.hasMinP;
  Pool kept = hasFilter ? findKept(s, Peaks()) : s.processor.processed();
  Offers offers("offered", "n");
  Race race{Seed(s.options, s.sequence).drawBits(), request.coldness,
            !request.isGreedy};
  Int n = offers.ids.columns();
  Heat heat(race, kept, n);
  loop(
      std::tuple(int32(0), resize(0, 128)),
      [&](Int column, UInt) { return column < n; },
      [&](Int column, UInt last) {
        Arrival next = heat.next({last});
        offers.write(column, s.processor.processed(next.id()));
        return std::tuple(column + 1, next.bits);
      });
}

namespace {
/// The softmax that the logprobs are of.
struct Scale {
  Scale(const Shard &s, const Peaks &peaks)
      : isRaw(readLogprobsMode(s.options) != LogprobsMode::Processed),
        peak(isRaw ? peaks.raw : peaks.processed),
        temperature(isRaw ? float32(1) : s.request.temperature),
        coldness(isRaw ? float32(1) : s.request.coldness) {}

  bool isRaw;
  Float peak, temperature, coldness;
};

/// The samples, and what the shards add up for their logprobs.
struct Drawn {
  explicit Drawn(const Options &options)
      : tokens("tokens", options.indexType("tokens"), {.columns = "n"}),
        parts("parts", ElementType::F64, {.columns = "n + 1"}) {}

  Matrix<Int> tokens;
  /// Each sample's logit, and then the softmax's total.
  Matrix<Float> parts;
};
} // namespace

/// Gives the shard's part of the softmax's total and of each sample's logit,
/// and its best tokens.
static void weigh(const Shard &s) {
  Peaks peaks;
  Scale scale(s, peaks);
  Pool pool =
      scale.isRaw ? s.processor.raw().filter(isUnmasked) : findKept(s, peaks);
  Drawn drawn(s.options);
  int most = s.options.integer("top_logprobs", 1, kMostOffered);
  Offers listed("listed", "<= " + std::to_string(most));

  Float total = partOfSumExp(pool.logits, scale.peak, scale.coldness);
  listed.store(pool.best(listed.ids.columns(), most));
  Int n = drawn.tokens.columns();
  drawn.parts.store(range(n + 1).map([&](Entry<Int> e) {
    Int id = int32(drawn.tokens.at(row(), e.index, -1));
    Token own = scale.isRaw ? s.processor.raw(id) : s.processor.processed(id);
    Float logit = select(isUnmasked(own), own.logit, 0);
    return select(e.index < n, toFloat(logit, ElementType::F64), total);
  }));
}

/// Writes the logprobs, and the shard's part of each rank.
static void report(const Shard &s) {
  Peaks peaks;
  Scale scale(s, peaks);
  Drawn drawn(s.options);
  Pool listed = Offers("listed", kAnyExtent).read();
  LogprobOutputs outputs(s.options, "rows", "n");

  Int n = drawn.tokens.columns();
  SumExp softmax =
      sumExpOfParts(drawn.parts.at(row(), n, 0), scale.peak, scale.coldness);
  int size = std::max(outputs.mostListed, 1);
  outputs.writeLists(listed.best(size, size), softmax, scale.temperature);
  Pool pool = scale.isRaw ? s.processor.raw() : findKept(s, peaks);
  loop(
      int32(0), [&](Int column) { return column < n; },
      [&](Int column) {
        Int id = int32(drawn.tokens.at(row(), column, -1));
        Float logit = float32(drawn.parts.at(row(), column, 0));
        Token sample{select(id >= 0, logit, NAN), id};
        outputs.logprobs.write(column,
                               logprobOf(sample, softmax, scale.temperature));
        outputs.ranks.write(column, count(pool.logits.filter([&](Logit e) {
                              return e.score >= sample.logit;
                            })));
        return column + 1;
      });
}

void programs::sampleShard(const Options &options) {
  constexpr std::array kStages = {Peaks::writeOwn, sumWeights, narrow,
                                  offerBest,       offerFirst, weigh,
                                  report};
  if (!options.has("stage"))
    options.refuse("stage", "is required");
  int stage = options.choice("stage", {"peaks", "total", "narrow", "offer_best",
                                       "offer_first", "weigh", "report"});
  kStages[stage](Shard(options));
}
