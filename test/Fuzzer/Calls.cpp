#include "Calls.h"

#include "Experiment.h"
#include "Extras.h"
#include "Parameters.h"
#include "Sampling.h"
#include "Scores.h"
#include "Statistics.h"
#include "Support/ShardedCall.h"

#include <cmath>
#include <numeric>
#include <utility>

using namespace topk;
using namespace topk::fuzz;
using namespace topk::test;
using enum ElementType;

//===----------------------------------------------------------------------===//
// route
//===----------------------------------------------------------------------===//

static Shape drawRouteOptions(Words &words, Dice &dice) {
  int32_t most = dice.oneIn(4) ? 8192 : 512;
  int32_t groups = dice.pick(
      {1, 8, dice.scaleFree(2, 40), dice.scaleFree(2, std::min(most, 1024))});
  int32_t size = dice.scaleFree(1, most / groups);
  size = dice.pick({size, most / groups, std::min(32, most / groups)});
  int32_t kept = dice.scaleFree(1, groups);
  int32_t mostK = std::min(kept * size, 1024);
  int32_t k = dice.pick({std::min(8, mostK), dice.scaleFree(1, mostK), mostK});
  words["experts"] = std::to_string(groups * size);
  words["groups"] = std::to_string(groups);
  words["kept_groups"] = std::to_string(kept);
  words["k"] = std::to_string(k);
  if (!dice.oneIn(3))
    words[dice.oneIn(3) ? "sqrt_softplus" : "sigmoid"] = "yes";
  setFlag(words, "renormalize", dice.oneIn(2));
  setFlag(words, "epsilon", words.contains("renormalize") && dice.oneIn(3));
  auto drawParameterType = [&](const char *option) {
    if (dice.oneIn(3))
      words[option] =
          dice.oneIn(4) ? "scalar" : spell(dice.pick({U8, I32, I64}));
  };
  if (dice.oneIn(2)) {
    words["bias"] = spell(drawFloatType(dice));
    setFlag(words, "bias_on_logits", dice.oneIn(3));
    drawParameterType("bias_rows");
  }
  drawParameterType("padding");
  for (const char *flag : {"soft_cap", "sources"})
    setFlag(words, flag, dice.oneIn(3));
  for (const char *option : {"real_rows", "ids"})
    if (dice.oneIn(3))
      words[option] = spell(dice.pick({I32, I64}));
  if (dice.oneIn(3))
    words["shared_experts"] = std::to_string(dice.scaleFree(1, 40));
  return {1, groups * size, k};
}

static Row drawBias(ElementType type, int32_t experts, Dice &dice) {
  Row bias = drawRow(type, experts, dice);
  // Only a small bias leaves the scores a say.
  if (double step = std::exp2(-dice.between(1, 12)); !dice.oneIn(3))
    for (Bits &element : bias)
      element = encodeScore(type, dice.between(-3, 3) * step);
  return bias;
}

static void drawRoute(Call &call, Dice &dice) {
  int32_t experts = call.integerOption("experts");
  for (Row &row : call.rows)
    if (dice.oneIn(2))
      row = drawLogits(call.typeOf("logits"), experts, dice);
  auto drawScalar = [&](const char *name, double usual) {
    call.scalars[name] = dice.oneIn(8) ? drawOddReal(dice) : usual;
  };
  drawScalar("scale", 2.5);
  if (call.has("soft_cap"))
    drawScalar("soft_cap", std::exp2(dice.between(-2, 6)));
  if (call.has("epsilon"))
    drawScalar("epsilon", std::exp2(-dice.between(0, 70)));
  if (call.has("shared_experts")) {
    drawScalar("shared_weight", 0.4);
    call.k += call.integerOption("shared_experts");
  }

  int32_t biases = call.has("bias_rows") ? dice.between(1, 3) : 1;
  for (int32_t row = 0; row < biases && call.has("bias"); ++row)
    call.inputs["bias"].rows.push_back(
        drawBias(call.typeOf("bias"), experts, dice));
  drawParameter(call, "bias_rows",
                [&](size_t) -> int64_t { return dice.between(-1, biases); });
  drawParameter(call, "padding", [&](size_t) {
    return dice.pick<int64_t>({0, 0, 0, 1, -1, int64_t{1} << 32});
  });
  if (call.has("real_rows")) {
    Row counts(dice.between(1, 5));
    for (Bits &count : counts)
      count = dice.oneIn(4)
                  ? drawWildBound(call.typeOf("real_rows"), call.batch(), dice)
                  : dice.scaleFree(0, call.batch());
    call.inputs["real_rows"].rows = {counts};
  }
}

//===----------------------------------------------------------------------===//
// merge
//===----------------------------------------------------------------------===//

static Row drawIndices(ElementType type, int32_t columns, Dice &dice) {
  Bits most = type == I32 ? INT32_MAX : INT64_MAX;
  Row indices(columns);
  std::iota(indices.begin(), indices.end(),
            dice.pick<Bits>(
                {0, most - columns + 1, dice.engine() % (most - columns)}));
  // Indices that differ only in some of their bits, and so may repeat.
  if (Bits bits = ~Bits{0} >> dice.between(1, 63) << dice.between(0, 40);
      dice.oneIn(3))
    for (Bits &index : indices)
      index = dice.engine() & bits & most;
  if (dice.oneIn(2))
    std::ranges::shuffle(indices, dice.engine);
  if (int32_t padding = dice.between(0, 16); dice.oneIn(2))
    for (Bits &index : indices)
      if (dice.between(1, 16) <= padding)
        index = dice.pick<Bits>({~Bits{0}, ~index, ~most});
  return indices;
}

static void drawMerge(Call &call, Dice &dice) {
  auto columns = static_cast<int32_t>(call.rows.front().size());
  Call::Input &indices = call.inputs["indices"];
  for (size_t row = 0; row < call.rows.size(); ++row)
    indices.rows.push_back(drawIndices(call.typeOf("indices"), columns, dice));
}

//===----------------------------------------------------------------------===//
// select_blocks
//===----------------------------------------------------------------------===//

static void drawBlocks(Call &call, const Case &selection, Dice &dice) {
  auto columns = static_cast<int32_t>(call.rows.front().size());
  int32_t size = call.integerOption("block_size");
  if (!dice.oneIn(4))
    call.k = (call.k + size - 1) / size;
  for (const char *name : {"first", "recent"})
    call.scalars[name] = dice.pick<int64_t>(
        {0, 0, 1, 1, dice.scaleFree(0, call.k), dice.between(0, call.k / 2),
         dice.near(call.k), drawWildBound(I32, call.k, dice)});
  auto place = [&](const char *name, const std::vector<int64_t> &bounds,
                   int64_t otherwise) {
    drawParameter(call, name, [&](size_t row) {
      return bounds.empty() ? otherwise : bounds[row];
    });
  };
  place("starts", selection.starts, 0);
  place("lengths", selection.limits, columns);
}

//===----------------------------------------------------------------------===//
// group
//===----------------------------------------------------------------------===//

static void drawGroupOptions(Words &words, Dice &dice) {
  words["experts"] =
      std::to_string(dice.pick({1 << dice.between(0, 8), dice.scaleFree(1, 300),
                                dice.scaleFree(1, 4095)}));
  words["block_size"] = std::to_string(
      dice.pick({1 << dice.between(0, 7), dice.scaleFree(1, 200)}));
  if (dice.oneIn(2))
    words["strays"] = dice.pick({"listed", "counted"});
  if (dice.oneIn(2)) {
    words["expert_map"] = spell(dice.pick({I32, I64}));
    setFlag(words, "map_labels", dice.oneIn(2));
  }
  for (const char *flag : {"starts", "listed"})
    setFlag(words, flag, dice.oneIn(2));
}

/// Ids of a few experts or of all, alone or in runs, with some strays.
static Row drawIds(ElementType type, size_t count, int32_t experts,
                   Dice &dice) {
  int32_t used = dice.oneIn(2) ? experts : dice.scaleFree(1, experts);
  int32_t first = dice.between(0, experts - used);
  int32_t run = dice.pick({1, 1, 3, 50}), rarity = dice.pick({2, 30, 100'000});
  Row ids;
  while (ids.size() < count)
    ids.resize(ids.size() + dice.between(1, run),
               dice.oneIn(rarity) ? drawWildBound(type, experts, dice)
                                  : first + dice.between(0, used - 1));
  ids.resize(count);
  return ids;
}

static void drawGroup(Call &call, Dice &dice) {
  int32_t experts = call.integerOption("experts"),
          blockSize = call.integerOption("block_size");
  auto columns = static_cast<int32_t>(call.rows.front().size());
  for (Row &row : call.rows)
    row = drawIds(call.typeOf("ids"), columns, experts, dice);
  if (call.has("expert_map"))
    call.inputs["expert_map"].rows = {
        drawIds(call.typeOf("expert_map"), experts, experts, dice)};
  // Long padding would take most of the time.
  constexpr int32_t kMostPadding = 8192;
  int32_t enough =
      columns +
      std::min(std::min(columns, experts + 1) * (blockSize - 1), kMostPadding);
  call.k = dice.oneIn(4) ? dice.between(0, enough) : enough;
  if (dice.oneIn(4))
    call.labelColumns = dice.between(0, enough / blockSize + 2);
}

//===----------------------------------------------------------------------===//
// Any program
//===----------------------------------------------------------------------===//

void fuzz::drawProgramOptions(Setup &setup, Dice &dice) {
  const std::string &program = setup.program.program;
  Words &words = setup.program.options;
  SelectOptions drawn = setup.options;
  SelectOptions &like = setup.options;
  like = {.scoreType = drawn.scoreType,
          .boundType = drawn.boundType,
          .stridedColumns = drawn.stridedColumns,
          .windows = false};
  if (program == "accept") {
    like = {.scoreType = drawn.indexType, .windows = false};
    words = {{"tokens", spell(drawn.indexType)},
             {"draft_tokens", spell(drawn.boundType)}};
    return;
  }
  if (dice.oneIn(6))
    like.scoreType = dice.pick({F8E4M3, F8E5M2});
  if (program == "sample") {
    drawSampleOptions(words, dice);
  } else if (setup.isSharded()) {
    drawShardedOptions(words, dice);
  } else if (program == "route") {
    setup.fixed = drawRouteOptions(words, dice);
  } else if (program == "group") {
    drawGroupOptions(words, dice);
    like.scoreType = drawn.indexType;
    like.stridedColumns = false;
  } else if (Call{setup.program}.isStatistic()) {
    drawn.scoreType = like.scoreType =
        dice.oneIn(2) ? drawn.scoreType : drawAnyType(dice);
    drawStatisticsOptions(setup.program, drawn, dice);
  } else if (program == "merge") {
    like.scoreType = dice.oneIn(2) ? drawn.scoreType : drawAnyType(dice);
    like.largest = drawn.largest;
    words["order"] = spell(kOrders, like.order = drawn.order);
    words["indices"] = spell(drawn.indexType);
    setFlag(words, "smallest", !drawn.largest);
    setFlag(words, "ties_high", drawn.ties == Ties::High);
    setFlag(words, "nan_low", drawn.nan == NanOrder::Low);
  } else {
    like.scoreType = dice.oneIn(2) ? drawn.scoreType : drawAnyType(dice);
    words["order"] = spell(kOrders, like.order = drawn.order);
    words["block_size"] = std::to_string(
        dice.pick({1 << dice.between(0, 7), dice.scaleFree(1, 24),
                   dice.scaleFree(1, 1000)}));
    setFlag(words, "values", drawn.values);
    like.windows = drawn.windows;
    for (const char *name : {"starts", "lengths"})
      if (like.windows && !dice.oneIn(4))
        words[name] = dice.oneIn(6)
                          ? "scalar"
                          : spell(dice.oneIn(4) ? dice.pick({I32, I64})
                                                : drawn.boundType);
  }
  words[Call{setup.program}.scoresName()] = spell(like.scoreType);
  setFlag(words, "strided", like.stridedColumns);
  setFlag(words, "trace", drawn.reports && !setup.isSharded());
}

/// The outputs share a layout, in which the rows of none may overlap.
static int32_t findWidestOutput(const Call &call) {
  if (call.program.program == "sample_shard")
    return kWidestOfStages;
  if (call.program.program != "group")
    return std::max({call.k, call.listed, call.keptWords});
  return std::max({call.k, call.labelColumns.value_or(0),
                   call.integerOption("experts") + 1,
                   static_cast<int32_t>(call.rows.front().size())});
}

Call fuzz::drawCall(const ProgramName &program, Case selection, Dice &dice) {
  Call call = {.program = program,
               .k = selection.k,
               .rows = std::move(selection.rows),
               .scoreLayout = selection.scoreLayout,
               .plan = selection.plan};
  if (program.program == "sample")
    drawSample(call, dice);
  else if (program.program == "sample_shard")
    drawSharded(call, dice);
  else if (program.program == "accept")
    drawAccept(call, dice);
  else if (program.program == "route")
    drawRoute(call, dice);
  else if (program.program == "group")
    drawGroup(call, dice);
  else if (call.isStatistic())
    drawStatistics(call, dice);
  else if (program.program == "merge")
    drawMerge(call, dice);
  else
    drawBlocks(call, selection, dice);
  call.resultLayout = drawLayout(findWidestOutput(call), 1, dice);
  for (auto &[name, input] : call.inputs) {
    bool strided =
        call.has("strided") &&
        (name == "indices" || name == "bias" || name == "k" || name == "q");
    input.layout = drawLayout(static_cast<int32_t>(input.rows.front().size()),
                              strided ? dice.pick({1, 2, -3}) : 1, dice);
  }
  return call;
}
