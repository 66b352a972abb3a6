// Reads a call's options and inputs, and hands them to the oracles.

#include "Call.h"

#include "Reference/Programs.h"
#include "SampleCall.h"
#include "StatisticsCall.h"

#include <algorithm>

using namespace topk;
using namespace topk::test;
using enum ElementType;

const char *Call::scoresName() const {
  if (program.program == "accept")
    return "tokens";
  if (program.program == "merge")
    return "values";
  if (program.program == "group")
    return "ids";
  return program.program == "select_blocks" || isStatistic() ? "scores"
                                                             : "logits";
}

ElementType Call::typeOf(const std::string &input) const {
  if (auto given = inputs.find(input);
      given != inputs.end() && given->second.type)
    return *given->second.type;
  if (input == "bitmask" || input == "prompt_mask")
    return I32;
  if (has(input))
    return findSpelled(kElementTypes, program.options.at(input)).value();
  constexpr std::array kIndices = {"indices", "tokens", "ids", "bias_ids",
                                   "draft_tokens"};
  return std::ranges::count(kIndices, input) != 0 ? I32 : F32;
}

SelectOptions Call::ordering() const {
  return {.scoreType = typeOf(scoresName()),
          .largest = !has("smallest"),
          .nan = has("nan_low") ? NanOrder::Low : NanOrder::High,
          .ties = has("ties_high") ? Ties::High : Ties::Low,
          .order =
              has("order")
                  ? findSpelled(kOrders, program.options.at("order")).value()
                  : Order::Any};
}

int32_t Call::batch() const {
  if (isSampling())
    return countSampledRows(*this);
  size_t most = rows.size();
  for (const auto &[name, input] : inputs)
    if (isPerRow(name))
      most = std::max(most, input.rows.size());
  return static_cast<int32_t>(most);
}

int32_t Call::rowsOf(const std::string &input) const {
  if (isSampling())
    return countSamplingInput(*this, input);
  return isPerRow(input) ? batch()
                         : static_cast<int32_t>(inputs.at(input).rows.size());
}

const Row &Call::inputRow(const std::string &input, int64_t row) const {
  const std::vector<Row> &given = inputs.at(input).rows;
  return given[row % given.size()];
}

Call::Input test::perRow(const std::vector<int64_t> &integers) {
  Call::Input input;
  for (int64_t integer : integers)
    input.rows.push_back({static_cast<Bits>(integer)});
  return input;
}

Call::Input test::perRow(ElementType type, const std::vector<double> &reals) {
  Call::Input input;
  for (double real : reals)
    input.rows.push_back({encodeScore(type, real)});
  return input;
}

namespace {

/// One row of a call's inputs.
class Question {
public:
  Question(const Call &call, int32_t row)
      : call(call), row(row), scores(call.rows[row % call.rows.size()]),
        type(call.typeOf(call.scoresName())) {}

  Answer route() const;
  Answer merge() const;
  Answer selectBlocks() const;
  Answer group() const;

private:
  const Row &inputRow(const std::string &input) const {
    return call.inputRow(input, row);
  }

  template <typename T>
  T read(const std::string &name) const {
    return call.read<T>(name, row);
  }

  std::vector<float> readBias() const;
  bool isPadding() const;
  Answer list(const std::vector<reference::Entry> &entries,
              Answer::Output indices, const char *values) const;

  const Call &call;
  int32_t row;
  const Row &scores;
  ElementType type;
};

} // namespace

std::vector<float> test::toFloats(ElementType type, const Row &row) {
  std::vector<float> floats(row.size());
  std::ranges::transform(row, floats.begin(), [&](Bits bits) {
    return static_cast<float>(reference::decodeScore(type, bits));
  });
  return floats;
}

std::vector<int64_t> test::toIntegers(ElementType type, const Row &row) {
  std::vector<int64_t> integers(row.size());
  std::ranges::transform(row, integers.begin(), [&](Bits bits) {
    return static_cast<int64_t>(reference::exactScore(type, bits));
  });
  return integers;
}

std::vector<float> Question::readBias() const {
  if (!call.has("bias"))
    return {};
  const std::vector<Row> &rows = call.inputs.at("bias").rows;
  auto own = read<__int128>("bias_rows");
  return own >= 0 && own < std::ssize(rows)
             ? toFloats(call.typeOf("bias"), rows[static_cast<size_t>(own)])
             : std::vector<float>(scores.size());
}

bool Question::isPadding() const {
  if (read<__int128>("padding") != 0)
    return true;
  if (!call.has("real_rows"))
    return false;
  const Row &counts = inputRow("real_rows");
  int64_t perPart =
      (call.batch() + std::ssize(counts) - 1) / std::ssize(counts);
  return static_cast<long double>(row % perPart) >=
         reference::exactScore(call.typeOf("real_rows"), counts[row / perPart]);
}

Answer Question::route() const {
  using enum reference::Scoring;
  int32_t k = call.integerOption("k");
  reference::Routing routing = {
      .groups = call.integerOption("groups"),
      .keptGroups = call.integerOption("kept_groups"),
      .k = k,
      .scoring = call.has("sigmoid")         ? Sigmoid
                 : call.has("sqrt_softplus") ? SqrtSoftplus
                                             : Softmax,
      .renormalize = call.has("renormalize"),
      .bias = readBias(),
      .biasOnLogits = call.has("bias_on_logits"),
      .scale = read<float>("scale"),
      .softCap = read<float>("soft_cap"),
      .sharedExperts =
          call.has("shared_experts") ? call.integerOption("shared_experts") : 0,
      .sharedWeight = read<float>("shared_weight")};
  if (call.has("epsilon"))
    routing.epsilon = read<float>("epsilon");
  Row ids, weights, sources;
  for (auto [id, weight] :
       reference::routeRow(toFloats(type, scores), routing)) {
    sources.push_back(ids.size() * call.batch() + row);
    ids.push_back(isPadding() ? -1 : id);
    weights.push_back(encodeScore(F32, isPadding() ? 0 : weight));
  }
  Answer answer = {
      .outputs = {{"ids", call.typeOf("ids"), ids}, {"weights", F32, weights}},
      .anyNan = true};
  if (call.has("sources"))
    answer.outputs.push_back({"sources", I32, sources});
  return answer;
}

/// Pads the entries. `values` may be null.
Answer Question::list(const std::vector<reference::Entry> &entries,
                      Answer::Output indices, const char *values) const {
  SelectOptions options = call.ordering();
  Row scores(call.k, reference::paddingScore(type, options.largest));
  indices.elements.assign(call.k, ~Bits{0});
  std::ranges::transform(entries, scores.begin(), &reference::Entry::score);
  std::ranges::transform(entries, indices.elements.begin(),
                         &reference::Entry::index);
  Answer answer = {{std::move(indices)}};
  if (values)
    answer.outputs.push_back({values, type, scores});
  if (options.order == Order::Any)
    answer.unordered = static_cast<int32_t>(entries.size());
  return answer;
}

Answer Question::merge() const {
  ElementType indexType = call.typeOf("indices");
  const Row &indices = inputRow("indices");
  std::vector<reference::Entry> pairs(scores.size());
  for (size_t at = 0; at < scores.size(); ++at)
    pairs[at] = {
        static_cast<int64_t>(reference::exactScore(indexType, indices[at])),
        scores[at]};
  return list(reference::mergeRow(call.ordering(), pairs, call.k),
              {"out_indices", indexType}, "out_values");
}

Answer Question::selectBlocks() const {
  reference::BlockSelection selection = {.scoreType = type,
                                         .order = call.ordering().order,
                                         .blockSize =
                                             call.integerOption("block_size"),
                                         .k = call.k,
                                         .first = read<int32_t>("first"),
                                         .recent = read<int32_t>("recent"),
                                         .start = read<int64_t>("starts")};
  if (call.has("lengths"))
    selection.length = read<int64_t>("lengths");
  Answer answer =
      list(reference::selectBlocksOfRow(scores, selection), {"indices", I32},
           call.has("values") ? "values" : nullptr);
  answer.anyNan = true;
  return answer;
}

Answer Question::group() const {
  int32_t blockSize = call.integerOption("block_size");
  reference::Grouping grouping = {.experts = call.integerOption("experts"),
                                  .blockSize = blockSize,
                                  .listsStrays = call.has("strays"),
                                  .mapsLabels = call.has("map_labels"),
                                  .slots = call.k,
                                  .blocks = call.labelColumns.value_or(
                                      (call.k + blockSize - 1) / blockSize)};
  if (call.has("expert_map"))
    grouping.expertMap =
        toIntegers(call.typeOf("expert_map"), inputRow("expert_map"));
  reference::Grouped grouped =
      reference::groupRow(toIntegers(type, scores), grouping);

  Answer answer;
  auto add = [&](const char *name, const std::vector<int32_t> &elements) {
    answer.outputs.push_back({name, I32, {elements.begin(), elements.end()}});
  };
  add("positions", grouped.positions);
  add("labels", grouped.labels);
  if (call.has("strays") && call.program.options.at("strays") == "counted")
    add("total", {grouped.total, grouped.strayBlocks});
  else
    add("total", {grouped.total});
  if (call.has("starts"))
    add("starts", grouped.starts);
  if (call.has("listed"))
    add("listed", grouped.listed);
  return answer;
}

Answer test::solve(const Call &call, int32_t row) {
  Question question(call, row);
  const std::string &program = call.program.program;
  if (program == "accept")
    return solveAccept(call, row);
  if (program == "sample")
    return solveSampling(call, row);
  if (call.isStatistic())
    return solveStatistics(call, row);
  if (program == "route")
    return question.route();
  if (program == "group")
    return question.group();
  return program == "merge" ? question.merge() : question.selectBlocks();
}
