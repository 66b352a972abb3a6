#include "SampleCall.h"

#include "Reference/Math.h"
#include "Reference/Sample.h"

#include <algorithm>

using namespace topk;
using namespace topk::test;
using enum ElementType;

namespace {
/// What an input of a sampler has a row for. Some may have any rows.
enum class Unit { Row, Sequence, Draft, Slot, Any };
} // namespace

static Unit getUnit(const Call &call, const std::string &input) {
  if (call.inputs.at(input).type ||
      (input == "bitmask" && call.has("bitmask_rows")))
    return Unit::Any;
  if (input.starts_with("bitmask") || input == "ids")
    return Unit::Row;
  if (input == "draft_probs")
    return Unit::Draft;
  constexpr std::array kOfSequence = {"offsets", "spare_seeds", "requests",
                                      "draft_tokens", "vocabulary"};
  return std::ranges::count(kOfSequence, input) != 0 || !call.has("requests")
             ? Unit::Sequence
             : Unit::Slot;
}

static int32_t countDrafts(const Call &call) {
  return call.has("drafts") ? call.integerOption("drafts") : 0;
}

int32_t test::countSampledRows(const Call &call) {
  size_t chain = countDrafts(call) + 1;
  size_t sequences = (call.rows.size() + chain - 1) / chain;
  for (const auto &[name, input] : call.inputs)
    if (getUnit(call, name) == Unit::Sequence)
      sequences = std::max(sequences, input.rows.size());
  return static_cast<int32_t>(sequences * chain);
}

int32_t test::countSamplingInput(const Call &call, const std::string &input) {
  int32_t sequences = call.batch() / (countDrafts(call) + 1);
  switch (getUnit(call, input)) {
  case Unit::Row:
    return call.batch();
  case Unit::Sequence:
    return sequences;
  case Unit::Draft:
    return sequences * countDrafts(call);
  case Unit::Slot:
    return call.slots;
  case Unit::Any:
    break;
  }
  return static_cast<int32_t>(call.inputs.at(input).rows.size());
}

namespace {
/// One row of a sampler's inputs.
class SampledRow {
public:
  SampledRow(const Call &call, int32_t row)
      : call(call), row(row), sequence(row / (countDrafts(call) + 1)),
        position(row % (countDrafts(call) + 1)),
        slot(call.read<__int128>("requests", sequence, sequence)),
        hasSlot(!call.has("requests") || (slot >= 0 && slot < call.slots)) {}

  Answer solve() const;

private:
  bool is(const std::string &option, const char *word) const {
    return call.has(option) && call.program.options.at(option) == word;
  }

  template <typename T>
  T readSetting(const std::string &name, T otherwise = 0) const {
    if (call.inputs.contains(name) && !hasSlot)
      return 0;
    return call.read<T>(name, hasSlot ? static_cast<int64_t>(slot) : 0,
                        otherwise);
  }

  /// An element of an input that has a row for each slot, or 0 if there is
  /// none.
  long double readOwn(const std::string &name, size_t column) const {
    if (!call.inputs.contains(name) || !hasSlot)
      return 0;
    const Row &own = call.inputRow(name, static_cast<int64_t>(slot));
    return column < own.size()
               ? reference::exactScore(call.typeOf(name), own[column])
               : 0;
  }

  int64_t draftAt(int32_t at) const {
    if (at >= countDrafts(call))
      return -1;
    return static_cast<int64_t>(
        reference::exactScore(call.typeOf("draft_tokens"),
                              call.inputRow("draft_tokens", sequence)[at]));
  }

  std::vector<float> scatter(const std::vector<float> &candidates) const;
  void mask(std::vector<float> &logits) const;
  void addBias(std::vector<float> &logits) const;
  void penalize(std::vector<float> &logits) const;
  reference::Sampling readSampling() const;
  void addLogprobs(Answer &answer, const reference::Distribution &scale,
                   const std::vector<int32_t> &tokens) const;

  const Call &call;
  int32_t row, sequence, position;
  __int128 slot;
  bool hasSlot;
};
} // namespace

/// The whole row that some candidates stand for.
std::vector<float>
SampledRow::scatter(const std::vector<float> &candidates) const {
  std::vector<float> logits(call.read<int64_t>("vocabulary", sequence),
                            -INFINITY);
  const Row &ids = call.inputRow("ids", row);
  // Going backwards leaves the first of equal ids.
  for (size_t column = candidates.size(); column-- > 0;)
    if (auto id = static_cast<int64_t>(
            reference::exactScore(call.typeOf("ids"), ids.at(column)));
        id >= 0)
      logits.at(id) = candidates[column];
  return logits;
}

void SampledRow::mask(std::vector<float> &logits) const {
  auto own = call.read<__int128>("bitmask_rows", row, row);
  if (!call.has("bitmask") || own < 0 || own >= call.rowsOf("bitmask"))
    return;
  const Row &words = call.inputRow("bitmask", static_cast<int64_t>(own));
  for (size_t token = 0; token < logits.size(); ++token)
    if (token / 32 >= words.size() ||
        (words[token / 32] >> token % 32 & 1) == 0)
      logits[token] = -INFINITY;
}

void SampledRow::addBias(std::vector<float> &logits) const {
  if (!call.has("bias") || !hasSlot)
    return;
  auto count =
      std::min<__int128>(readSetting<__int128>("bias_counts", INT32_MAX),
                         call.inputRow("bias_ids", 0).size());
  std::vector<bool> isBiased(logits.size());
  for (int32_t at = 0; at < count; ++at) {
    auto token = static_cast<int64_t>(readOwn("bias_ids", at));
    if (token < 0 || token >= std::ssize(logits) || isBiased[token])
      continue;
    isBiased[token] = true;
    logits[token] += static_cast<float>(readOwn("bias_values", at));
  }
}

void SampledRow::penalize(std::vector<float> &logits) const {
  if (!call.has("output_counts") && !call.has("prompt_mask"))
    return;
  reference::Penalties penalties = {readSetting<float>("repetition_penalty"),
                                    readSetting<float>("frequency_penalty"),
                                    readSetting<float>("presence_penalty")};
  for (int64_t token = 0; token < std::ssize(logits); ++token) {
    auto times = std::clamp<int64_t>(
        static_cast<int64_t>(readOwn("output_counts", token)), 0, 1 << 30);
    for (int32_t at = 0; at < position; ++at)
      times += draftAt(at) == token ? 1 : 0;
    auto word = static_cast<int64_t>(readOwn("prompt_mask", token / 32));
    logits[token] = reference::penalize(
        logits[token], (word >> token % 32 & 1) != 0, times, penalties);
  }
}

reference::Sampling SampledRow::readSampling() const {
  using enum reference::Sampling::Convention;
  int64_t sharing = call.inputs.contains("seeds")
                        ? call.read<int64_t>("rows_per_seed", 0, 1)
                        : 0;
  auto seed = static_cast<uint64_t>(readSetting<__int128>("seeds"));
  if (call.has("spare_seeds") && seed == UINT64_MAX) {
    seed = static_cast<uint64_t>(call.read<__int128>("spare_seeds", sequence));
    sharing = 0;
  }
  return {.temperature = readSetting<float>("temperature", 1),
          .topK = static_cast<int64_t>(
              std::min<__int128>(readSetting<__int128>("top_k"), INT64_MAX)),
          .topP = readSetting<float>("top_p", 1),
          .minP = readSetting<float>("min_p"),
          .seed = seed,
          .offset = static_cast<uint64_t>(
              call.read<__int128>("offsets", sequence) + position),
          .stream = static_cast<uint64_t>(sharing < 1 ? sequence
                                                      : sequence % sharing),
          .convention = is("convention", "vllm")     ? Vllm
                        : is("convention", "sglang") ? Sglang
                                                     : HuggingFace,
          .topKKeepsTies = is("keep_ties", "top_k") || is("keep_ties", "all"),
          .topPKeepsTies = is("keep_ties", "all")};
}

void SampledRow::addLogprobs(Answer &answer,
                             const reference::Distribution &scale,
                             const std::vector<int32_t> &tokens) const {
  auto getLogprobs = [&](const std::vector<int32_t> &some) {
    Row logprobs;
    for (int32_t token : some)
      logprobs.push_back(encodeScore(F32, scale.logprobOf(token)));
    return logprobs;
  };
  Row ranks;
  for (int32_t token : tokens)
    ranks.push_back(scale.rankOf(token));
  ElementType type = call.typeOf("tokens");
  answer.outputs.push_back({"logprobs", F32, getLogprobs(tokens)});
  answer.outputs.push_back({"ranks", type, ranks});
  if (!call.has("top_logprobs"))
    return;
  std::vector<int32_t> top = scale.getTokens();
  top.resize(call.listed, -1);
  answer.outputs.push_back({"top_tokens", type, {top.begin(), top.end()}});
  answer.outputs.push_back({"top_logprobs", F32, getLogprobs(top)});
}

Answer SampledRow::solve() const {
  std::vector<float> raw =
      toFloats(call.typeOf("logits"), call.rows[row % call.rows.size()]);
  if (call.has("probabilities"))
    for (float &element : raw)
      element = reference::log(element);
  if (call.has("candidates"))
    raw = scatter(raw);
  std::vector<float> logits = raw;
  mask(logits);
  addBias(logits);
  penalize(logits);

  reference::Distribution kept(logits, readSampling());
  std::vector<int32_t> tokens = kept.draw(call.has("many") ? call.k : 1);
  if (call.has("draft_probs") && position < countDrafts(call))
    tokens = {kept.verify(
        draftAt(position),
        toFloats(call.typeOf("draft_probs"),
                 call.inputRow("draft_probs",
                               sequence * countDrafts(call) + position)))};
  Answer answer = {
      {{"tokens", call.typeOf("tokens"), {tokens.begin(), tokens.end()}}}};
  if (call.has("logprobs"))
    addLogprobs(answer,
                is("logprobs", "raw") ? reference::Distribution(raw) : kept,
                tokens);
  if (call.has("kept")) {
    Row words(call.keptWords);
    for (int32_t token : kept.getTokens())
      if (token / 32 < call.keptWords)
        words[token / 32] |= Bits{1} << token % 32;
    answer.outputs.push_back({"kept", I32, words});
  }
  return answer;
}

Answer test::solveSampling(const Call &call, int32_t row) {
  return SampledRow(call, row).solve();
}

Answer test::solveAccept(const Call &call, int32_t row) {
  ElementType type = call.typeOf("tokens");
  std::vector<int64_t> tokens =
      toIntegers(type, call.rows[row % call.rows.size()]);
  size_t accepted = reference::acceptChain(
      tokens, toIntegers(call.typeOf("draft_tokens"),
                         call.inputRow("draft_tokens", row)));
  return {{{"tokens", type, {tokens.begin(), tokens.end()}},
           {"accepted", I32, {accepted}}}};
}
