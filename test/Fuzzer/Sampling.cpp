#include "Sampling.h"

#include "Experiment.h"
#include "Extras.h"
#include "Reference/Math.h"
#include "Scores.h"
#include "Support/ShardedCall.h"

#include <utility>

using namespace topk;
using namespace topk::fuzz;
using namespace topk::test;
using enum ElementType;

//===----------------------------------------------------------------------===//
// Options
//===----------------------------------------------------------------------===//

static ElementType drawAnyInteger(Dice &dice) {
  return dice.pick({I32, I64, U32, U64, I8});
}

static void drawForm(Words &words, const char *parameter, bool isGiven,
                     ElementType type, Dice &dice) {
  if (isGiven)
    words[parameter] = dice.oneIn(3) ? "scalar" : spell(type);
}

static void drawProcessing(Words &words, Dice &dice) {
  auto drawIndexType = [&] { return spell(dice.pick({I32, I32, I64})); };
  if (dice.oneIn(2)) {
    words["bitmask"] = "yes";
    drawForm(words, "bitmask_rows", dice.oneIn(2), drawAnyInteger(dice), dice);
  }
  if (dice.oneIn(2)) {
    words["bias"] = std::to_string(dice.scaleFree(1, 300));
    words["bias_ids"] = drawIndexType();
    words["bias_values"] = spell(drawFloatType(dice));
    drawForm(words, "bias_counts", dice.oneIn(2), drawAnyInteger(dice), dice);
  }
  if (dice.oneIn(2))
    return;
  drawForm(words, "repetition_penalty", true, drawFloatType(dice), dice);
  setFlag(words, "prompt_mask", !dice.oneIn(3));
  if (words.contains("prompt_mask") && dice.oneIn(4))
    return;
  words["output_counts"] = drawIndexType();
  for (const char *name : {"frequency_penalty", "presence_penalty"})
    drawForm(words, name, !dice.oneIn(4), drawFloatType(dice), dice);
}

static void drawOutputs(Words &words, Dice &dice) {
  if (dice.oneIn(2)) {
    words["logprobs"] = dice.oneIn(2) ? "raw" : "processed";
    if (!dice.oneIn(3))
      words["top_logprobs"] = std::to_string(dice.scaleFree(1, 200));
  }
  setFlag(words, "kept", dice.oneIn(3));
  setFlag(words, "many", dice.oneIn(3));
  if (words.contains("many") || dice.oneIn(2))
    return;
  words["drafts"] = std::to_string(dice.between(1, 3));
  words["draft_tokens"] = spell(dice.pick({I32, I64}));
  if (!dice.oneIn(4))
    words["draft_probs"] = spell(dice.pick({F32, F32, BF16}));
}

void fuzz::drawSampleOptions(Words &words, Dice &dice) {
  drawForm(words, "temperature", !dice.oneIn(6),
           dice.oneIn(4) ? drawAnyInteger(dice) : drawFloatType(dice), dice);
  drawForm(words, "top_k", !dice.oneIn(4), drawAnyInteger(dice), dice);
  drawForm(words, "top_p", !dice.oneIn(4), drawFloatType(dice), dice);
  drawForm(words, "min_p", dice.oneIn(2), drawFloatType(dice), dice);
  drawForm(words, "seeds", !dice.oneIn(8), drawAnyInteger(dice), dice);
  drawForm(words, "offsets", true, drawAnyInteger(dice), dice);
  drawForm(words, "spare_seeds", dice.oneIn(4), drawAnyInteger(dice), dice);
  drawForm(words, "requests", dice.oneIn(4), drawAnyInteger(dice), dice);
  words["tokens"] = spell(dice.pick({I32, I64}));
  if (words.contains("seeds") && words["seeds"] != "scalar")
    setFlag(words, "shared_seeds", dice.oneIn(2));
  words["convention"] = dice.pick({"huggingface", "vllm", "sglang"});
  words["keep_ties"] = dice.pick({"none", "none", "none", "top_k", "all"});
  setFlag(words, "probabilities", dice.oneIn(12));
  if (dice.oneIn(3))
    drawProcessing(words, dice);
  if (dice.oneIn(2))
    drawOutputs(words, dice);
}

void fuzz::drawShardedOptions(Words &words, Dice &dice) {
  drawSampleOptions(words, dice);
  for (const char *name : {"kept", "drafts", "draft_tokens", "draft_probs"})
    words.erase(name);
  // A token seldom shows that a cut is off by one, and a logprob mostly does.
  if (!dice.oneIn(4))
    words["logprobs"] = dice.oneIn(3) ? "raw" : "processed";
  if (words.contains("logprobs"))
    words["top_logprobs"] = std::to_string(dice.scaleFree(1, 1024));
  setFlag(words, "many", dice.oneIn(2));
  for (const char *name : {"first_token", "vocabulary"})
    drawForm(words, name, true, dice.pick({I32, I64}), dice);
  // The most bits for each number of rounds, and any others.
  if (!dice.oneIn(4))
    words["token_bits"] =
        std::to_string(dice.pick({8, 18, dice.between(1, 28)}));
  if (!dice.oneIn(3))
    return;
  // The best tokens serve only if every row has a top-k, which a slot that does
  // not exist would not find in a column.
  words["offered"] = std::to_string(dice.scaleFree(1, 1024));
  words["top_k"] = words.contains("requests") ? "scalar" : "i32";
  words.erase("keep_ties");
  if (words["convention"] == "sglang")
    words.erase("top_p");
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

static double drawTemperature(Dice &dice) {
  if (dice.oneIn(8))
    return drawOddReal(dice);
  return dice.pick<double>({1, 0.7, std::exp2(6 * drawUniform(dice) - 3),
                            std::exp2(dice.between(-20, 40))});
}

/// Equal logits make prefixes whose shares are exactly some of these.
static double drawProbability(Dice &dice) {
  if (dice.oneIn(8))
    return drawOddReal(dice);
  return dice.pick<double>({0.9, drawUniform(dice), dice.between(1, 16) / 16.0,
                            1 - std::exp2(-dice.between(1, 24)),
                            std::exp2(-dice.between(1, 24))});
}

/// Fills an input, if `option` is given, with a few rows of `draw(column)`.
static void drawMatrix(Call &call, const std::string &option,
                       const std::string &name, int32_t columns, Dice &dice,
                       const std::function<double(int32_t)> &draw) {
  if (!call.has(option))
    return;
  ElementType type = call.typeOf(name);
  std::vector<Row> &rows = call.inputs[name].rows;
  rows.resize(dice.between(1, std::min<int32_t>(3, call.rows.size())));
  for (Row &row : rows)
    for (int32_t column = 0; column < columns; ++column)
      row.push_back(isFloat(type) ? encodeScore(type, draw(column))
                                  : static_cast<int64_t>(draw(column)));
}

/// Usually a likely token of some row, and sometimes none at all.
static int64_t drawToken(const Call &call, ElementType type, Dice &dice) {
  const Row &row = call.rows[dice.engine() % call.rows.size()];
  auto columns = static_cast<int32_t>(row.size());
  if (columns == 0 || dice.oneIn(8))
    return dice.pick<int64_t>(
        {-1, columns, type == I64 ? int64_t{1} << 32 : INT32_MIN});
  int32_t best = dice.between(0, columns - 1);
  for (int tries = dice.scaleFree(1, 256); tries != 0; --tries)
    if (int32_t other = dice.between(0, columns - 1);
        reference::decodeScore(call.typeOf("logits"), row[other]) >
        reference::decodeScore(call.typeOf("logits"), row[best]))
      best = other;
  return best;
}

static void drawHistory(Call &call, int32_t columns, Dice &dice) {
  auto drawMask = [&](const char *name) {
    int32_t rarity = dice.pick({1, 2, 40, 2000});
    bool isSparse = dice.oneIn(2);
    drawMatrix(call, name, name, std::max(dice.near((columns + 31) / 32), 1),
               dice, [&](int32_t) {
                 auto word = static_cast<int32_t>(dice.engine());
                 return dice.oneIn(rarity) ? word : isSparse ? 0 : -1;
               });
  };
  auto drawAmount = [&](auto) {
    return dice.oneIn(10) ? drawOddReal(dice) : 8 * drawUniform(dice) - 2;
  };
  drawMask("bitmask");
  drawMask("prompt_mask");
  drawParameter(call, "bitmask_rows",
                [&](size_t) { return int64_t{dice.between(-1, 3)}; });
  int32_t biases =
      call.has("bias") ? dice.between(1, call.integerOption("bias")) : 0;
  drawMatrix(call, "bias", "bias_ids", biases, dice, [&](int32_t) {
    return drawToken(call, call.typeOf("bias_ids"), dice);
  });
  drawMatrix(call, "bias", "bias_values", std::max(dice.near(biases), 1), dice,
             drawAmount);
  drawParameter(call, "bias_counts",
                [&](size_t) { return int64_t{dice.between(-1, biases + 1)}; });
  drawMatrix(call, "output_counts", "output_counts",
             columns + dice.between(0, 4), dice, [&](int32_t) {
               return dice.oneIn(4) ? dice.pick({1, 2, 7, -1, INT32_MAX}) : 0;
             });
  for (const char *name :
       {"repetition_penalty", "frequency_penalty", "presence_penalty"})
    drawParameter(call, name, drawAmount);
}

static void drawDrafts(Call &call, int32_t columns, Dice &dice) {
  if (!call.has("drafts"))
    return;
  drawMatrix(call, "drafts", "draft_tokens", call.integerOption("drafts"), dice,
             [&](int32_t) {
               return drawToken(call, call.typeOf("draft_tokens"), dice);
             });
  double scale = dice.pick({2.0 / std::max(columns, 1), 0.1, 1.0});
  drawMatrix(call, "draft_probs", "draft_probs", columns, dice, [&](int32_t) {
    return dice.oneIn(50) ? drawOddReal(dice) : scale * drawUniform(dice);
  });
}

void fuzz::drawSample(Call &call, Dice &dice) {
  ElementType type = call.typeOf("logits");
  auto columns = static_cast<int32_t>(call.rows.front().size());
  for (Row &row : call.rows)
    if (dice.oneIn(2))
      row = drawLogits(type, columns, dice);
  int32_t k = std::exchange(
      call.k, call.has("many") ? dice.scaleFree(1, kMostSamples) : 1);
  call.slots = dice.between(1, 4);
  call.keptWords = std::max(dice.near((columns + 31) / 32), 1);
  if (call.has("top_logprobs"))
    call.listed = dice.between(1, call.integerOption("top_logprobs"));
  drawHistory(call, columns, dice);
  drawDrafts(call, columns, dice);

  drawParameter(call, "requests",
                [&](size_t) { return int64_t{dice.between(-1, call.slots)}; });
  drawParameter(call, "temperature",
                [&](size_t) { return drawTemperature(dice); });
  drawParameter(call, "top_k", [&](size_t) {
    return dice.pick<int64_t>({k, k, 0, 0, dice.scaleFree(0, columns),
                               dice.between(0, 64), dice.near(columns),
                               drawWildBound(I64, columns, dice)});
  });
  drawParameter(call, "top_p", [&](size_t) {
    return dice.oneIn(4) ? 1 : drawProbability(dice);
  });
  drawParameter(call, "min_p", [&](size_t row) -> double {
    if (columns == 0 || dice.oneIn(3))
      return 0;
    if (dice.oneIn(2))
      return powf(drawProbability(dice), dice.between(1, 4));
    // At a temperature of 1, some token's weight is then right at the limit.
    float peak = -INFINITY;
    for (Bits logit : call.rows[row])
      peak = std::fmaxf(peak, reference::decodeScore(type, logit));
    float logit = reference::decodeScore(type, dice.pick(call.rows[row]));
    return reference::exp(logit - peak);
  });
  if (call.has("shared_seeds"))
    call.scalars["rows_per_seed"] = int64_t{dice.between(-1, 4)};
  for (const char *name : {"seeds", "spare_seeds", "offsets"})
    drawParameter(call, name, [&](size_t) {
      return dice.oneIn(4) ? -1 : static_cast<int64_t>(dice.engine());
    });
}

void fuzz::drawSharded(Call &call, Dice &dice) {
  auto columns = static_cast<int32_t>(call.rows.front().size());
  if (call.has("token_bits"))
    columns = std::min(columns, 1 << call.integerOption("token_bits"));
  for (Row &row : call.rows)
    row.resize(columns);
  drawSample(call, dice);
  if (call.has("offered"))
    drawParameter(call, "top_k", [&](size_t) -> int64_t {
      int32_t most = call.integerOption("offered");
      return dice.pick({most, dice.scaleFree(1, most)});
    });
  call.seams.resize(dice.between(0, kMostShards - 1));
  for (int32_t &seam : call.seams)
    seam = dice.pick({dice.between(0, columns), dice.scaleFree(0, columns),
                      columns - dice.scaleFree(0, columns)});
  std::ranges::sort(call.seams);
}

void fuzz::drawAccept(Call &call, Dice &dice) {
  // A real chain is short, but one of any length is allowed.
  auto columns = static_cast<int32_t>(call.rows.front().size());
  call.k = dice.oneIn(2) ? dice.between(1, 33) : std::max(columns, 1);
  for (Row &tokens : call.rows) {
    tokens.resize(call.k);
    for (Bits &token : tokens)
      token = dice.between(0, 3);
    Row drafts(tokens.begin(), tokens.end() - 1);
    for (int flaws = dice.between(0, 3); flaws != 0 && call.k > 1; --flaws) {
      int32_t at = dice.between(0, call.k - 2);
      for (Row *row : {&tokens, &drafts})
        if (!dice.oneIn(3))
          (*row)[at] += dice.pick<int64_t>({1, -4, -4, int64_t{1} << 32});
    }
    call.inputs["draft_tokens"].rows.push_back(drafts);
  }
}
