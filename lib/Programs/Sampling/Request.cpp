#include "Request.h"

#include <cfloat>

using namespace topk;
using namespace topk::programs;
using namespace topk::programs::sampling;

constexpr int kMostDrafts = 32;

static Extent getRows(int drafts) {
  if (drafts == 0)
    return "rows";
  return "sequences * " + std::to_string(drafts + 1) + " (drafts)";
}

static Extent getColumns(const Options &options) {
  if (!options.has("candidates"))
    return "vocabulary";
  return "<= " +
         std::to_string(options.integer("candidates", 1, kMostCandidates));
}

Sequence::Sequence(const Options &options)
    : draftCount(options.integer("drafts", 0, kMostDrafts, 0)),
      rows(getRows(draftCount)),
      logits("logits", options.floatType("logits"),
             {rows, getColumns(options), options.flag("strided")}),
      own{asInt(asUInt(row()) / (draftCount + 1)),
          draftCount == 0 ? "rows" : "sequences"},
      position(row() - own.row * (draftCount + 1)), request(own) {
  if (draftCount != 0)
    drafts.emplace("draft_tokens", options.indexType("draft_tokens"),
                   Layout{own.rows, draftCount});
  if (options.has("requests"))
    request = {indexParameter(options, "requests", own), "slots"};
}

Int Sequence::draftAt(Int::Arg at) const {
  return int32(clamp(drafts->at(own.row, at, -1), -1, INT32_MAX));
}

/// Sequences that share a seed get a stream each.
Seed::Seed(const Options &options, const Sequence &sequence) {
  if (!options.has("offsets"))
    options.refuse("offsets",
                   "is required, or every step would draw the same random "
                   "number; write offsets=scalar and pass the number of the "
                   "step, or offsets=i64 and pass each row's position");
  key = bitsParameter(options, "seeds", sequence.request);
  offset = bitsParameter(options, "offsets", sequence.own) +
           asUInt(sequence.position);
  UInt number = stream = asUInt(sequence.own.row);
  if (options.has("seeds") && !options.is("seeds", "scalar")) {
    Int sharing = options.flag("shared_seeds")
                      ? argument<Int>("rows_per_seed", ElementType::I32)
                      : int32(1);
    stream = number % asUInt(select(sharing > 0, sharing, INT32_MAX));
  }
  if (!options.has("spare_seeds"))
    return;
  UInt spare = bitsParameter(options, "spare_seeds", sequence.own);
  Bool isSeeded = asInt(key) != -1;
  key = select(isSeeded, key, spare);
  stream = select(isSeeded, stream, number);
}

Request::Request(const Options &options, const Sequence &sequence,
                 Int vocabulary)
    : convention(static_cast<Convention>(
          options.choice("convention", {"huggingface", "vllm", "sglang"}))),
      keptTies(static_cast<KeptTies>(
          options.choice("keep_ties", {"none", "top_k", "all"}))),
      hasTemperature(options.has("temperature")), hasTopK(options.has("top_k")),
      hasTopP(options.has("top_p")), hasMinP(options.has("min_p")) {
  const Owner &owner = sequence.request;
  Float given = realParameter(options, "temperature", 1, owner);
  Int topK = integerParameter(options, "top_k", owner);
  topP = realParameter(options, "top_p", 1, owner);
  Float minP = realParameter(options, "min_p", 0, owner);

  isGreedy = !(given > 0);
  temperature = select(isGreedy, 1, clamp(given, FLT_MIN, 1 / FLT_MIN));
  coldness = reciprocal(temperature);
  cutsByCount = isGreedy || (topK > 0 && topK < vocabulary);
  cutsByMass = !isGreedy && topP < 1;
  cutsByDepth = !isGreedy && minP > 0;
  k = select(isGreedy, 1, select(cutsByCount, int32(topK), INT32_MAX));
  floor = select(cutsByDepth, log(min(minP, 1)), -INFINITY);
}
