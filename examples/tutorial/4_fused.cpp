// Lesson 4: a fused variant. One launch penalises the tokens that a sequence
// has used, takes the best k, and turns their scores into probabilities.

#include "Lesson.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace topk;
using namespace topk::dsl;

constexpr int kK = 8;

static void penalizedTopK() {
  // A launch is refused unless `logits` and `uses` have the same columns.
  Matrix<Float> logits("logits", ElementType::F32, {.columns = "vocabulary"});
  Matrix<Int> uses("uses", ElementType::I32, {.columns = "vocabulary"});
  Float penalty = argument<Float>("penalty", ElementType::F32);
  Matrix<Int> tokens("tokens", ElementType::I32, {.columns = kK});
  Matrix<Float> chances("chances", ElementType::F32, {.columns = kK});

  // A function of an entry can read any input. `at` never leaves its matrix:
  // outside, it gives its last argument. The new scores are never stored, but
  // computed, to the same bits, wherever they are needed.
  Set<Float> all = logits.load(row()).entries.map([&](Entry<Float> e) {
    return e.score - penalty * toFloat(uses.at(row(), e.index, 0));
  });

  // `ranking` is `best` with the winners in order, in tables on the chip.
  Ranking<Float> top = ranking(all, kK, kK, highestFirst(NanOrder::Low));
  Set<Int> places = range(top.count);
  Set<Float> winners =
      places.map([&](Entry<Int> e) { return top.scores.at(e.index); });

  // Like every reduction, this gives the same bits on every schedule.
  Float normaliser = logSumExp(winners);

  // `store` writes each entry's score to the column of its index.
  tokens.store(
      places.map([&](Entry<Int> e) { return top.indices.at(e.index); }));
  chances.store(
      winners.map([&](Entry<Float> e) { return exp(e.score - normaliser); }));
}

static void check(lesson::Bench &bench) {
  constexpr int kRows = 2, kVocabulary = 5000;
  constexpr float kPenalty = 0.5;
  auto logits = bench.randomScores(kRows, kVocabulary);
  auto uses = bench.array<int32_t>(kRows, kVocabulary);
  std::ranges::fill(logits[1], 1);
  for (int row = 0; row < kRows; ++row)
    for (int token = 0; token < kVocabulary; ++token)
      uses[row][token] = (token + row) % 3;
  auto tokens = bench.array<int32_t>(kRows, kK);
  auto chances = bench.array<float>(kRows, kK);

  bench.run({logits.as("logits"), uses.as("uses"),
             topk_real_argument("penalty", kPenalty), tokens.as("tokens"),
             chances.as("chances")});

  for (int row = 0; row < kRows; ++row) {
    auto scoreOf = [&](int32_t i) {
      return logits[row][i] - kPenalty * static_cast<float>(uses[row][i]);
    };
    std::vector<int32_t> sorted(kVocabulary);
    std::iota(sorted.begin(), sorted.end(), 0);
    std::ranges::sort(sorted, {},
                      [&](int32_t i) { return std::pair(-scoreOf(i), i); });
    sorted.resize(kK);
    lesson::expect(std::ranges::equal(tokens[row], sorted), "a wrong token");
    double total = 0;
    for (int32_t token : sorted)
      total += std::exp(scoreOf(token));
    for (int place = 0; place < kK; ++place) {
      double exact = std::exp(scoreOf(sorted[place])) / total;
      lesson::expect(std::abs(chances[row][place] - exact) < 1e-6,
                     "a wrong probability");
    }
  }
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "penalized_top_k", penalizedTopK, check);
}
