#include "Shard.h"

using namespace topk;
using namespace topk::programs;
using namespace topk::programs::sampling;

constexpr int kKeyBits = 32, kMostIdBits = 28;

static Int requireIndex(const Options &options, const std::string &name) {
  if (!options.has(name))
    options.refuse(name, "is required");
  return indexParameter(options, name);
}

Shard::Shard(const Options &options)
    : options(options), sequence(options),
      request(options, sequence, requireIndex(options, "vocabulary")),
      processor(options, sequence,
                Columns::from(max(requireIndex(options, "first_token"), 0))) {
  for (const char *name : {"drafts", "candidates"})
    if (options.has(name))
      options.refuse(name, "cannot be given for a shard");
}

static Float logitOfRank(UInt rank) {
  return scoreOf(~resize(rank >> kIndexBits, kKeyBits));
}

static Matrix<Int> declareBest() {
  return {"best", ElementType::I64, {.columns = 2}};
}

void Peaks::writeOwn(const Shard &shard) {
  Matrix<Int> best = declareBest();
  auto bestOf = [](const Pool &pool) {
    UInt rank = minimum(pool.map([](Token token) { return token.rank(); }));
    // An empty shard's would be -1, and so win the caller's signed minimum.
    return asInt(min(rank, INT64_MAX));
  };
  Int processed = bestOf(shard.processor.processed()),
      raw = bestOf(shard.processor.raw());
  best.write(0, processed);
  best.write(1, raw);
}

Peaks::Peaks() : rankOfProcessed(0), processed(0), raw(0) {
  Matrix<Int> best = declareBest();
  rankOfProcessed = asUInt(best.at(row(), 0, 0));
  processed = logitOfRank(rankOfProcessed);
  raw = logitOfRank(asUInt(best.at(row(), 1, 0)));
}

static Filters readFilters(const Request &request, Float peak) {
  if (!request.hasTopP)
    return {request, peak};
  Float parts = readColumn<Float>("total", ElementType::F64, {},
                                  SourceLocation::current());
  return {request, peak, sumExpOfParts(parts, peak, request.coldness).total};
}

static int countDigits(const Options &options) {
  int bits =
      kKeyBits + options.integer("token_bits", 1, kMostIdBits, kMostIdBits);
  return (bits + Narrowing::kDigitBits - 1) / Narrowing::kDigitBits;
}

Narrowing::Narrowing(const Shard &shard, const Peaks &peaks)
    : shard(shard), digitCount(countDigits(shard.options)),
      idBits(digitCount * kDigitBits - kKeyBits),
      filters(readFilters(shard.request, peaks.processed)),
      sums("rounds", ElementType::I64,
           {.rows = kAnyExtent, .columns = kBins, .optional = true}),
      roundsDone(sums.rows() / shard.sequence.logits.rows()),
      byCount{resize(0, 64), int32(0), false}, byMass(byCount) {
  const Request &request = shard.request;
  if (request.hasTopK)
    byCount = replay(0, [&](Int) { return int64(request.k); });
  if (request.hasTopP)
    byMass = replay(request.hasTopK ? digitCount : 0,
                    [&](Int counted) { return filters.getTarget(counted); });
  Cut byK =
      toCut(byCount, request.cutsByCount, request.keptTies != KeptTies::None);
  topK = Cut(select(request.isGreedy, peaks.rankOfProcessed, byK.last),
             /*keepsTies=*/false);
  topP = toCut(byMass, request.cutsByMass, request.keptTies == KeptTies::All);
}

Narrowing::Prefix
Narrowing::replay(Int::Arg firstRound,
                  const std::function<Int(Int)> &targetOf) const {
  Int rounds = clamp(roundsDone - firstRound, 0, digitCount);
  auto takeRound = [&](Int done, UInt digits, Int missing, Bool exists) {
    Int own = (firstRound + done) * shard.sequence.logits.rows() + row();
    Sums running = scan(histogram(
        sums.load(own).entries, kBins, [](Entry<Int> e) { return e.index; },
        [](Entry<Int> e) { return e.score; }));
    Int target = select(
        done == 0, targetOf(search(running, int64(INT64_MAX)).before), missing);
    Boundary last = search(running, target);
    return std::tuple(done + 1, digits << kDigitBits | asUInt(last.bin),
                      target - last.before, exists && last.bin < kBins);
  };
  auto [done, digits, missing, exists] = loop(
      std::tuple(int32(0), resize(0, 64), int64(0), true),
      [&](Int done, UInt, Int, Bool) { return done < rounds; }, takeRound);
  return {digits, rounds, exists};
}

Cut Narrowing::toCut(const Prefix &last, Bool applies, bool keepsTies) const {
  UInt id = last.digits & ((int64_t{1} << idBits) - 1);
  UInt rank = last.digits >> idBits << kIndexBits | id;
  return {select(applies && last.exists, rank, Cut().last), keepsTies};
}

Histogram Narrowing::measureNext() const {
  const Request &request = shard.request;
  Bool isByCount = request.hasTopK && byCount.rounds < digitCount;
  UInt digits = select(isByCount, byCount.digits, byMass.digits);
  Int done = select(isByCount, byCount.rounds, byMass.rounds);
  UInt shift = asUInt((digitCount - 1 - done) * kDigitBits);
  Pool all = shard.processor.processed();
  auto binOf = [&](Logit e) {
    Token token = all.tokenOf(e);
    UInt rank = (resize(keyOf(e), 64) << idBits | asUInt(token.id)) >> shift;
    Bool counts =
        select(isByCount, request.cutsByCount && isUnmasked(token),
               request.cutsByMass && topK(token) && filters.isCounted(token));
    return select(counts && (rank >> kDigitBits) == digits,
                  int32(asInt(rank)) & (kBins - 1), -1);
  };
  return histogram(all.logits, kBins, binOf, [&](Logit e) {
    return select(isByCount, 1, filters.weightOf(all.tokenOf(e)));
  });
}

Bool Narrowing::keeps(Token token) const {
  return topK(token) && topP(token) && filters.passesMinP(token);
}
