#include "Sampler.h"

#include "Samples.h"

using namespace topk;
using namespace topk::programs;
using namespace topk::programs::sampling;

static Extent getSamples(bool hasMany) {
  return hasMany ? Extent("n") : Extent(1);
}

template <typename T, typename... Arguments>
static std::optional<T> makeIf(bool exists, const Arguments &...arguments) {
  return exists ? std::optional<T>(std::in_place, arguments...) : std::nullopt;
}

/// Refuses an option that only refines another, if that one is off.
static void refuseStrays(const Options &options, const Sampler &s) {
  auto require = [&](bool isOn, const std::string &what,
                     std::initializer_list<const char *> refinements) {
    for (const char *name : refinements)
      if (!isOn && options.has(name))
        options.refuse(name, "needs " + what);
  };
  require(s.sequence.drafts.has_value(), "drafts",
          {"draft_tokens", "draft_probs"});
  require(options.flag("bitmask"), "bitmask", {"bitmask_rows"});
  require(options.integer("bias", 0, INT32_MAX, 0) != 0, "bias",
          {"bias_ids", "bias_values", "bias_counts"});
  require(s.logprobs.has_value(), "logprobs", {"top_logprobs"});
  require(options.has("seeds") && !options.is("seeds", "scalar"),
          "a column of seeds", {"shared_seeds"});
}

Sampler::Sampler(const Options &options)
    : sequence(options),
      request(options, sequence,
              options.has("candidates")
                  ? indexParameter(options, "vocabulary", sequence.own)
                  : sequence.logits.columns()),
      seed(options, sequence),
      processor(options, sequence,
                options.has("candidates") ? Columns::listed(options, sequence)
                                          : Columns::from(int32(0))),
      hasManySamples(options.flag("many")), mode(readLogprobsMode(options)),
      tokens("tokens", options.indexType("tokens"),
             {sequence.rows, getSamples(hasManySamples)}),
      logprobs(makeIf<LogprobOutputs>(mode != LogprobsMode::None, options,
                                      sequence.rows,
                                      getSamples(hasManySamples))),
      kept(makeIf<Matrix<Int>>(options.flag("kept"), "kept", ElementType::I32,
                               Layout{sequence.rows})),
      verifier(makeIf<Verifier>(sequence.drafts && options.has("draft_probs"),
                                options, sequence)),
      trace(options) {
  if (hasManySamples && sequence.drafts)
    options.refuse("many", "cannot be given with drafts");
  if (options.has("candidates") && !options.has("vocabulary"))
    options.refuse("candidates", "needs vocabulary");
  if (options.has("candidates") && (kept || sequence.drafts))
    options.refuse("candidates", "cannot be given with kept or drafts");
  refuseStrays(options, *this);
}

SumExp sampling::softmaxOf(const Pool &pool, Float coldness) {
  return sumExp(pool.map(withoutNan), coldness);
}

Pool::Best Answer::rankRaw(Int::Arg n, int size) {
  Pool all = s.processor.raw();
  SumExp softmax = softmaxOf(all, float32(1));
  Pool::Best best = all.best(n, size);
  raw.emplace(*s.logprobs, best, softmax, float32(1));
  return best;
}

Answer::Answer(const Sampler &s, Path path) : s(s) {
  s.note(path);
  if (s.mode != LogprobsMode::Raw)
    return;
  int needed = s.logprobs->countNeeded(s.processor.raw());
  rankRaw(needed, needed);
}

std::pair<Answer, Pool::Best> Answer::withRanking(const Sampler &s, Path path,
                                                  Int n, int size) {
  // Where no step changes the logits, the raw logprobs share the ranking.
  int needed = s.mode == LogprobsMode::Raw && s.processor.isIdle()
                   ? s.logprobs->countNeeded(s.processor.raw())
                   : INT32_MAX;
  if (needed > size)
    return {Answer(s, path), s.processor.capped().best(n, size)};
  s.note(path);
  Answer answer(s);
  Pool::Best best = answer.rankRaw(max(n, needed), size);
  return {answer, best};
}

void Answer::writeSample(Int column, Int id,
                         const std::optional<Logprobs> &logprobs) const {
  s.tokens.write(column, id);
  if (logprobs)
    logprobs->write(column,
                    raw ? s.processor.raw(id) : s.processor.processed(id));
}

void Answer::write(Int id) const {
  if (raw)
    raw->writeLists();
  writeSample(int32(0), id, raw);
}

/// A bit for each token, 32 to a word, for as many words as `mask` has.
static void writeMask(Matrix<Int> mask, const Pool &all,
                      const TokenTest &isSet) {
  Set<Int> bits = all.map([&](Token token) {
    return select(isSet(token), int32(1) << (token.id & 31), 0);
  });
  Int end = int32(min(int64(mask.columns()) * 32, INT32_MAX));
  mask.store(segments(bits, 0, end, 32, 0, [](Int a, Int b) { return a | b; }));
}

void Answer::draw(const Pool &pool, const TokenTest &isKept) const {
  const Request &request = s.request;
  Pool kept = pool.filter(isKept);
  Race race = s.makeRace();
  bool isProcessed = s.mode == LogprobsMode::Processed;
  std::optional<SumExp> softmax;
  if (isProcessed || s.verifier)
    softmax = sumExp(kept.logits, request.coldness);
  std::optional<Logprobs> logprobs = raw;
  if (isProcessed) {
    int needed = s.logprobs->countNeeded(kept);
    logprobs.emplace(*s.logprobs, kept.best(needed, needed), *softmax,
                     request.temperature);
  }

  // Nothing is written before the race has read the row, or it could not share
  // the read.
  auto writeSets = [&] {
    if (logprobs)
      logprobs->writeLists();
    if (s.kept)
      writeMask(*s.kept, s.processor.processed(), isKept);
  };
  if (s.hasManySamples) {
    Heat heat(race, kept, s.tokens.columns());
    writeSets();
    return drawSamples(
        request, race, heat, s.tokens.columns(),
        [&](Int id) { return s.processor.processed(id); },
        [&](Int column, Int id) { writeSample(column, id, logprobs); });
  }
  Int id = Heat(race, kept, std::nullopt).first().id();
  if (s.verifier) {
    Token draft =
        s.processor.processed(s.sequence.draftAt(s.sequence.position));
    id = s.verifier->verify(request, race.key, kept, *softmax, draft,
                            isKept(draft), id);
  }
  writeSets();
  writeSample(int32(0), id, logprobs);
}
