#include "SamplingTest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace topk;
using namespace topk::test;

Call test::sampleCall(const std::string &options, std::vector<Row> rows,
                      const std::vector<Filters> &filters, const Indices &seeds,
                      const Indices &offsets) {
  auto words = static_cast<int32_t>(rows.front().size() / 32 + 1);
  Call call = {
      .program = parseProgramName("sample(" + options +
                                  ", seeds=i64, offsets=i64, trace=yes)"),
      .rows = std::move(rows),
      .inputs = {{"seeds", perRow(seeds)}, {"offsets", perRow(offsets)}},
      .keptWords = words,
      .plan = kWarpPlan};
  for (auto [temperature, topK, topP, minP] : filters)
    for (auto [name, bits] :
         {std::pair{"temperature", encodeScore(kF32, temperature)},
          {"top_k", topK},
          {"top_p", encodeScore(kF32, topP)},
          {"min_p", encodeScore(kF32, minP)}})
      if (call.has(name))
        call.inputs[name].rows.push_back({bits});
  return call;
}

Call::Input test::integerRows(const std::vector<Indices> &rows) {
  Call::Input input;
  for (const Indices &row : rows)
    input.rows.emplace_back(row.begin(), row.end());
  return input;
}

Row test::logitsOf(const Numbers &probabilities) {
  Row logits;
  for (double probability : probabilities)
    logits.push_back(encodeScore(kF32, std::log(probability)));
  return logits;
}

Tokens test::readKept(const Trial &trial, int32_t row) {
  Numbers words = trial.numbers("kept", row);
  Tokens kept;
  for (int64_t token = 0; token < 32 * std::ssize(words); ++token)
    if ((static_cast<int64_t>(words[token / 32]) >> token % 32 & 1) != 0)
      kept.insert(token);
  return kept;
}

Indices test::readTokens(const Trial &trial, int32_t column) {
  Indices tokens(trial.traces().size());
  for (int32_t row = 0; row < std::ssize(tokens); ++row)
    tokens[row] = trial.indices(row).at(column);
  return tokens;
}

Numbers test::trueShares(const Row &row, const Filters &filters) {
  std::vector<float> logits = toFloats(kF32, row);
  Indices order = range(0, std::ssize(logits));
  std::ranges::sort(order, {},
                    [&](int64_t at) { return std::pair(-logits[at], at); });
  if (filters.topK > 0)
    order.resize(filters.topK);

  Numbers shares(logits.size());
  double peak = logits[order.front()];
  for (int64_t token : order)
    shares[token] = logits[token] == peak
                        ? 1
                        : std::exp((logits[token] - peak) /
                                   static_cast<float>(filters.temperature));
  double left = filters.topP * std::reduce(shares.begin(), shares.end());
  for (int64_t token : order) {
    if ((filters.topP < 1 && left <= 0) || shares[token] < filters.minP)
      shares[token] = 0;
    left -= shares[token];
  }
  double total = std::reduce(shares.begin(), shares.end());
  for (double &share : shares)
    share /= total;
  return shares;
}

testing::AssertionResult test::fitShares(const Indices &tokens,
                                         const Numbers &shares) {
  double statistic = 0, freedom = -1;
  for (size_t token = 0; token < shares.size(); ++token) {
    auto seen = static_cast<double>(std::ranges::count(tokens, token));
    double due = shares[token] * tokens.size();
    if (due > 0 || seen > 0) {
      statistic += (seen - due) * (seen - due) / due;
      ++freedom;
    }
  }
  // Wilson and Hilferty's formula makes it a standard normal.
  constexpr double kLimit = 3.89;
  double variance = 2 / (9 * freedom);
  double score =
      (std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance);
  return testing::AssertionResult(std::abs(score) < kLimit)
         << "the counts stray by " << score << " standard deviations";
}
