#include "Calls.h"

#include "Experiment.h"
#include "Extras.h"
#include "Reference/Math.h"
#include "Scores.h"

#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>

using namespace topk;
using namespace topk::fuzz;
using namespace topk::test;
using enum ElementType;
using Words = std::map<std::string, std::string>;

static ElementType drawFloatType(Dice &dice) {
  return dice.pick({F32, F32, F32, F16, BF16, F64, F8E4M3, F8E5M2});
}

static void setFlag(Words &words, const char *option, bool holds) {
  if (holds)
    words[option] = "yes";
}

/// Fills a parameter, in whichever form it has, with `draw(row)`. Returns what
/// each row gets.
template <typename Draw>
static auto drawParameter(Call &call, const std::string &name, Draw draw) {
  using T = decltype(draw(0));
  std::vector<T> values(call.rows.size());
  if (!call.has(name))
    return values;
  if (call.program.options.at(name) == "scalar") {
    std::ranges::fill(values, draw(0));
    call.scalars[name] = values.front();
    return values;
  }
  for (size_t row = 0; row < values.size(); ++row)
    values[row] = draw(row);
  if constexpr (std::is_floating_point_v<T>) {
    call.inputs[name] = perRow(call.typeOf(name), values);
  } else {
    for (T &value : values)
      value = static_cast<T>(static_cast<__int128>(
          reference::exactScore(call.typeOf(name), value)));
    call.inputs[name] = perRow(values);
  }
  return values;
}

//===----------------------------------------------------------------------===//
// sample
//===----------------------------------------------------------------------===//

static void drawSampleOptions(Words &words, Dice &dice) {
  auto draw = [&](const char *option, int rarity, ElementType type) {
    if (!dice.oneIn(rarity))
      words[option] = dice.oneIn(3) ? "scalar" : spell(type);
  };
  auto drawIntegerType = [&] { return dice.pick({I32, I64, U32, U64, I8}); };
  draw("temperature", 6,
       dice.oneIn(4) ? drawIntegerType() : drawFloatType(dice));
  draw("top_k", 3, drawIntegerType());
  draw("top_p", 3, drawFloatType(dice));
  draw("min_p", 2, drawFloatType(dice));
  draw("seeds", 8, drawIntegerType());
  words["offsets"] = dice.oneIn(3) ? "scalar" : spell(drawIntegerType());
  words["tokens"] = spell(dice.pick({I32, I64}));
  if (words.contains("seeds") && words["seeds"] != "scalar")
    setFlag(words, "shared_seeds", dice.oneIn(2));
}

static double drawUniform(Dice &dice) {
  return std::uniform_real_distribution<>()(dice.engine);
}

static double drawOddReal(Dice &dice) {
  return dice.pick<double>({0, -0.0, 1, -1, 2, NAN, INFINITY, -INFINITY,
                            FLT_TRUE_MIN, FLT_MIN, FLT_MAX, 0x1p-30, 0x1p-31,
                            1 - 0x1p-24});
}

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

/// An offset that draws from the very end of what the filters keep, where a
/// wrong cut shows.
static int64_t findLateOffset(int64_t seed, Dice &dice) {
  std::vector<int64_t> offsets(dice.scaleFree(1, 1024));
  std::iota(offsets.begin(), offsets.end(), 0);
  return std::ranges::max(offsets, {}, [&](int64_t offset) {
    return reference::randomBits(seed, offset);
  });
}

static void drawSample(Call &call, Dice &dice) {
  ElementType type = call.typeOf("logits");
  auto columns = static_cast<int32_t>(call.rows.front().size());
  for (Row &row : call.rows)
    if (dice.oneIn(2))
      row = drawLogits(type, columns, dice);
  int32_t k = std::exchange(call.k, 1);
  drawParameter(call, "temperature",
                [&](size_t) { return drawTemperature(dice); });
  drawParameter(call, "top_k", [&](size_t) {
    return dice.pick<int64_t>({k, k, k, dice.scaleFree(0, columns),
                               dice.between(0, 64), dice.near(columns),
                               drawWildBound(I64, columns, dice)});
  });
  drawParameter(call, "top_p", [&](size_t) { return drawProbability(dice); });
  drawParameter(call, "min_p", [&](size_t row) -> double {
    if (columns == 0 || dice.oneIn(2))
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
  std::vector<int64_t> seeds = drawParameter(call, "seeds", [&](size_t) {
    return static_cast<int64_t>(dice.engine());
  });
  drawParameter(call, "offsets", [&](size_t row) {
    return dice.oneIn(2) ? findLateOffset(seeds[row], dice)
                         : static_cast<int64_t>(dice.engine());
  });
}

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
  if (dice.oneIn(6))
    like.scoreType = dice.pick({F8E4M3, F8E5M2});
  if (program == "sample") {
    drawSampleOptions(words, dice);
  } else if (program == "route") {
    setup.fixed = drawRouteOptions(words, dice);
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
  setFlag(words, "trace", drawn.reports);
}

Call fuzz::drawCall(const ProgramName &program, Case selection, Dice &dice) {
  Call call = {.program = program,
               .k = selection.k,
               .rows = std::move(selection.rows),
               .scoreLayout = selection.scoreLayout,
               .plan = selection.plan};
  if (program.program == "sample")
    drawSample(call, dice);
  else if (program.program == "route")
    drawRoute(call, dice);
  else if (program.program == "merge")
    drawMerge(call, dice);
  else
    drawBlocks(call, selection, dice);
  call.resultLayout = drawLayout(call.k, 1, dice);
  for (auto &[name, input] : call.inputs) {
    bool strided = call.has("strided") && (name == "indices" || name == "bias");
    input.layout = drawLayout(static_cast<int32_t>(input.rows.front().size()),
                              strided ? dice.pick({1, 2, -3}) : 1, dice);
  }
  return call;
}
