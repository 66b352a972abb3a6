#include "Processor.h"

using namespace topk;
using namespace topk::programs;
using namespace topk::programs::sampling;

constexpr int kMostBiases = 8192;

/// The first `count` of a row's ids, and then -1.
static Table<Int> tabulateIds(Matrix<Int> ids, Int row, Int::Arg count,
                              int most) {
  return tabulate(range(most).map([&](Entry<Int> e) {
    Int id = int32(clamp(ids.at(row, e.index, -1), -1, INT32_MAX));
    return select(e.index < count, id, -1);
  }),
                  most);
}

Columns Columns::from(Int firstId) {
  return {[=](Int column) { return firstId + column; },
          [=](Int id) { return id - firstId; }};
}

Columns Columns::listed(const Options &options, const Sequence &sequence) {
  int most = options.integer("candidates", 1, kMostCandidates);
  Matrix<Int> given("ids", options.indexType("ids"), {sequence.rows});
  Table<Int> ids = tabulateIds(given, row(), most, most);
  return {[=](Int column) { return ids.at(column, -1); },
          [=](Int id) { return select(id >= 0, ids.find(id), -1); },
          /*isList=*/true};
}

/// Whether a token's bit is set, in a row of 32 bits to a word.
static Bool hasBit(Matrix<Int> mask, Int row, Int id, Int::Arg missingWord) {
  return (mask.at(row, id >> 5, missingWord) >> (id & 31) & 1) != 0;
}

static std::function<Bool(Int)> readGrammar(const Options &options,
                                            const Sequence &sequence) {
  bool isIndexed = options.has("bitmask_rows");
  Matrix<Int> mask("bitmask", ElementType::I32,
                   {isIndexed ? kAnyExtent : sequence.rows});
  Int own = isIndexed ? indexParameter(options, "bitmask_rows",
                                       {row(), sequence.rows})
                      : row();
  // A row that has no mask allows everything.
  Int missingWord = select(own >= 0 && own < mask.rows(), int32(0), -1);
  return [=](Int id) { return hasBit(mask, own, id, missingWord); };
}

static Step addBias(const Options &options, const Owner &request, int most) {
  Matrix<Int> ids("bias_ids", options.indexType("bias_ids"),
                  {request.rows, "<= " + std::to_string(most)});
  Matrix<Float> values("bias_values", options.floatType("bias_values"),
                       {request.rows});
  Int count = options.has("bias_counts")
                  ? indexParameter(options, "bias_counts", request)
                  : int32(most);
  Table<Int> listed = tabulateIds(ids, request.row, count, most);
  auto add = [=](Token token) {
    return token.logit +
           float32(values.at(request.row, listed.find(token.id), 0));
  };
  return {add, [=](Int id) { return listed.find(id) >= 0; }};
}

/// How often a token is in the output so far, which ends with the drafts that
/// precede this row.
static std::function<Int(Int)> countOutput(const Options &options,
                                           const Sequence &sequence) {
  std::optional<Matrix<Int>> counts;
  if (options.has("output_counts"))
    counts.emplace("output_counts", options.indexType("output_counts"),
                   Layout{sequence.request.rows,
                          options.has("candidates") ? kAnyExtent
                                                    : Extent(">= vocabulary")});
  std::vector<Int> earlier;
  earlier.reserve(sequence.draftCount);
  for (int at = 0; at < sequence.draftCount; ++at)
    earlier.push_back(select(at < sequence.position, sequence.draftAt(at), -1));
  return [=, own = sequence.request.row](Int id) {
    Int times = counts ? counts->at(own, id, 0) : int32(0);
    // A negative count is as good as 0, unless it is narrowed or added to.
    if (times.width() == 64 || !earlier.empty())
      times = max(times, 0);
    times = int32(min(times, 1 << 30));
    for (const Int &draft : earlier)
      times += select(id == draft, 1, 0);
    return times;
  };
}

static Step penalize(const Options &options, const Sequence &sequence) {
  const Owner &request = sequence.request;
  auto readFinite = [&](const std::string &name) {
    Float given = realParameter(options, name, 0, request);
    return select(isfinite(given), given, 0);
  };
  Float repetition = readFinite("repetition_penalty"),
        frequency = readFinite("frequency_penalty"),
        presence = readFinite("presence_penalty");
  repetition = select(repetition >= 0x1p-126, min(repetition, 0x1p126), 1);
  Float inverse = reciprocal(repetition);
  std::optional<Matrix<Int>> prompt;
  if (options.flag("prompt_mask"))
    prompt.emplace("prompt_mask", ElementType::I32, Layout{request.rows});

  auto apply = [=, timesOf = countOutput(options, sequence)](Token token) {
    Int times = timesOf(token.id);
    Bool isSeen = times > 0;
    if (prompt)
      isSeen = isSeen || hasBit(*prompt, request.row, token.id, 0);
    Float logit = token.logit;
    logit *= select(isSeen, select(logit > 0, inverse, repetition), 1);
    return logit -
           select(times > 0, fma(frequency, toFloat(times), presence), 0);
  };
  Bool isReward = repetition < 1 || frequency < 0 || frequency + presence < 0;
  return {apply, [=](Int) { return isReward; }};
}

/// Whether the program penalises. Each penalty needs a history to act on.
static bool readPenalties(const Options &options) {
  bool hasCounts = options.has("output_counts"), hasAny = false;
  for (const char *name : {"frequency_penalty", "presence_penalty"}) {
    hasAny |= options.has(name);
    if (options.has(name) && !hasCounts)
      options.refuse(name, "needs output_counts");
  }
  bool hasRepetition = options.has("repetition_penalty"),
       hasPrompt = options.flag("prompt_mask");
  if (hasRepetition && !hasCounts && !hasPrompt)
    options.refuse("repetition_penalty", "needs output_counts or prompt_mask");
  if (hasPrompt && !hasRepetition)
    options.refuse("prompt_mask", "needs repetition_penalty");
  if (hasCounts && !hasAny && !hasRepetition)
    options.refuse("output_counts", "needs a penalty");
  return hasAny || hasRepetition;
}

Processor::Processor(const Options &options, const Sequence &sequence,
                     Columns columns)
    : logits(sequence.logits), columns(std::move(columns)),
      hasProbabilities(options.flag("probabilities")),
      elements(logits.load(row()).entries) {
  if (options.flag("bitmask"))
    isAllowed = readGrammar(options, sequence);
  if (int most = options.integer("bias", 0, kMostBiases, 0))
    steps.push_back(addBias(options, sequence.request, most));
  if (readPenalties(options))
    steps.push_back(penalize(options, sequence));
}

Float Processor::toLogit(Float element) const {
  return hasProbabilities ? log(element) : float32(element);
}

Float Processor::mask(Token token) const {
  return isAllowed ? select(isAllowed(token.id), token.logit, -INFINITY)
                   : token.logit;
}

Float Processor::process(Token token) const {
  token.logit = mask(token);
  for (const Step &step : steps)
    token.logit = step.apply(token);
  return token.logit;
}

Pool Processor::raw() const {
  auto logitOf = [&](Logit e) {
    Float logit = toLogit(e.score);
    // A list may repeat an id, or have padding.
    return columns.isList
               ? select(columns.columnOf(columns.idOf(e.index)) == e.index,
                        logit, -INFINITY)
               : logit;
  };
  return {.logits = elements.map(logitOf),
          .idOf = columns.idOf,
          .idsRise = !columns.isList};
}

Pool Processor::processed() const {
  Pool all = raw();
  return all.with(all.map([&](Token token) { return process(token); }));
}

Pool Processor::capped() const {
  if (steps.empty())
    return processed();
  Pool all = raw();
  return all.with(all.map([&](Token token) {
    Bool mayRise = false;
    for (const Step &step : steps)
      mayRise = mayRise || step.mayRaise(token.id);
    return atMost(process(token),
                  mask({select(mayRise, INFINITY, token.logit), token.id}));
  }));
}

Token Processor::raw(Int id) const {
  Int column = columns.columnOf(id);
  return {select(column >= 0 && column < logits.columns(),
                 toLogit(logits.at(row(), column, 0)), -INFINITY),
          id};
}
