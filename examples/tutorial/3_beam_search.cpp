// Lesson 3: a step of beam search. A row holds the logits of four beams side by
// side, and the step picks the k likeliest pairs of a beam and a token.

#include "Lesson.h"

using namespace topk;
using namespace topk::dsl;

constexpr int kBeams = 4;

static void beamStep() {
  Matrix<Float> logits("logits", ElementType::F32);
  Matrix<Float> priors("priors", ElementType::F32, {.columns = kBeams});
  Matrix<Int> choices("choices", ElementType::I32, {.columns = "k"});
  Matrix<Float> scores("scores", ElementType::F32, {.columns = "k"});
  Set<Float> all = logits.load(row()).entries, sums = all;

  // This loop is C++: it runs now, and records its body four times. A slice
  // reads only its own columns, so the four together read the row once.
  for (int beam = 0; beam < kBeams; ++beam) {
    Int size = logits.columns() / kBeams, from = beam * size, to = from + size;
    // `at` never leaves its matrix: outside, it gives its last argument.
    Float add = priors.at(row(), beam, 0) - logSumExp(all.slice(from, to));
    sums = sums.map([&](Entry<Float> e) {
      return select(e.index >= from && e.index < to, e.score + add, e.score);
    });
  }
  // The second read. The sums are never stored, but computed where needed.
  writeList(best(sums, choices.columns(), highestFirst()), choices, scores, 0);
}

static void check(lesson::Bench &bench) {
  constexpr int kRows = 2, kVocabulary = 3001, kK = 8;
  auto logits = bench.randomScores(kRows, kBeams * kVocabulary);
  auto priors = bench.randomScores(kRows, kBeams);
  auto choices = bench.array<int32_t>(kRows, kK);
  auto scores = bench.array<float>(kRows, kK);

  bench.run({logits.as("logits"), priors.as("priors"), choices.as("choices"),
             scores.as("scores")});

  for (int row = 0; row < kRows; ++row) {
    for (size_t beam = 0; beam < kBeams; ++beam) {
      std::span own = logits[row].subspan(beam * kVocabulary, kVocabulary);
      double total = 0;
      for (double logit : own)
        total += std::exp(logit);
      for (float &logit : own)
        logit += static_cast<float>(priors[row][beam] - std::log(total));
    }
    lesson::expectTop(choices[row], logits[row]);
    for (int slot = 0; slot < kK; ++slot)
      lesson::expect(
          std::abs(scores[row][slot] - logits[row][choices[row][slot]]) < 1e-5,
          "a wrong log-probability");
  }
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "beam_step", beamStep, check);
}
