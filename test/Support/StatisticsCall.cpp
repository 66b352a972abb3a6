#include "StatisticsCall.h"

#include "Reference/Statistics.h"

#include <cmath>

using namespace topk;
using namespace topk::test;
using enum ElementType;
using reference::exactScore;

static std::vector<reference::Entry> sortEntries(const Call &call,
                                                 const Row &scores) {
  SelectOptions ordering = call.ordering();
  ordering.largest &= call.program.program == "kth";
  if (call.has("skip_nan"))
    ordering.nan = ordering.largest ? NanOrder::Low : NanOrder::High;
  return reference::sortRow(ordering, scores);
}

void test::sortInput(Call &call) {
  Call::Input &sorted = call.inputs["sorted"] = {.type = I32};
  for (const Row &scores : call.rows) {
    Row &columns = sorted.rows.emplace_back();
    for (const reference::Entry &entry : sortEntries(call, scores))
      columns.push_back(entry.index);
  }
}

static std::vector<double> readQueries(const Call &call,
                                       const std::string &name, int32_t row) {
  std::vector<double> queries;
  if (!call.inputs.contains(name)) {
    while (call.scalars.contains(name + std::to_string(queries.size())))
      queries.push_back(
          call.read<double>(name + std::to_string(queries.size()), row));
    return queries;
  }
  int32_t run = (call.batch() + call.rowsOf(name) - 1) / call.rowsOf(name);
  for (Bits query : call.inputRow(name, row / run))
    queries.push_back(
        static_cast<double>(exactScore(call.typeOf(name), query)));
  return queries;
}

/// Rounds to the nearest, and to even, by way of each wider type that a kernel
/// takes.
static Bits roundScore(ElementType type, double value) {
  if (type == F64 || !std::isfinite(value))
    return encodeScore(type, value);
  value = static_cast<float>(value);
  if (type == F8E5M2)
    value = reference::decodeScore(F16, roundScore(F16, value));
  Bits near = encodeScore(type, value), best = near;
  auto errorOf = [&](Bits bits) {
    return std::pair(std::abs(exactScore(type, bits) - value), bits & 1);
  };
  for (Bits other : {near - 1, near + 1})
    if (errorOf(other) < errorOf(best))
      best = other;
  return best;
}

/// The score in a column, or what stands for none if that is -1.
static Bits scoreAt(ElementType type, const Row &scores, int64_t column) {
  if (column >= 0)
    return scores[column];
  return isFloat(type) ? encodeScore(type, NAN) : 0;
}

static Answer solveKth(const Call &call, const Row &scores, int32_t row) {
  ElementType type = call.typeOf("scores");
  std::vector<reference::Entry> sorted = sortEntries(call, scores);
  if (call.has("skip_nan"))
    std::erase_if(sorted, [&](const reference::Entry &entry) {
      return std::isnan(exactScore(type, entry.score));
    });
  Row indices, values;
  for (double k : readQueries(call, "k", row)) {
    bool exists = k >= 1 && k <= static_cast<double>(sorted.size());
    int64_t column = exists ? sorted[static_cast<size_t>(k) - 1].index : -1;
    indices.push_back(column);
    values.push_back(scoreAt(type, scores, column));
  }
  return {.outputs = {{"indices", call.typeOf("indices"), indices},
                      {"values", type, values}},
          .anyNan = true};
}

static Answer solveQuantile(const Call &call, const Row &scores, int32_t row) {
  reference::QuantileMethod method = {.skipsNan = call.has("skip_nan"),
                                      .followsTorch = call.has("convention")};
  if (call.has("method"))
    method.name = call.program.options.at("method");
  ElementType type = call.typeOf("scores"),
              shareType = call.typeOf("derivatives");
  ElementType resultType = method.interpolates() && !isFloat(type) ? F64 : type;
  if (call.has("values"))
    resultType = call.typeOf("values");

  std::vector<reference::Entry> sorted = sortEntries(call, scores);
  Row lower, upper, values, weights, slopes;
  for (double q : readQueries(call, "q", row)) {
    reference::Quantile found = findQuantile(type, sorted, q, method);
    lower.push_back(found.lower);
    upper.push_back(found.upper);
    values.push_back(method.interpolates()
                         ? roundScore(resultType, found.value)
                         : scoreAt(type, scores, found.lower));
    weights.push_back(roundScore(shareType, found.weight));
    slopes.push_back(roundScore(shareType, found.slope));
  }
  Answer answer = {.anyNan = true};
  if (call.has("indices"))
    answer.outputs.push_back({"indices", call.typeOf("indices"), lower});
  answer.outputs.push_back({"values", resultType, values});
  if (call.has("derivatives"))
    answer.outputs.insert(answer.outputs.end(),
                          {{"next_indices", call.typeOf("indices"), upper},
                           {"weights", shareType, weights},
                           {"slopes", shareType, slopes}});
  return answer;
}

Answer test::solveStatistics(const Call &call, int32_t row) {
  const Row &scores = call.rows[row % call.rows.size()];
  return call.program.program == "kth" ? solveKth(call, scores, row)
                                       : solveQuantile(call, scores, row);
}
