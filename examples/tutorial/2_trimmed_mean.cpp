// Lesson 2: each row's median, and its mean without the lowest and the highest
// tenth. It takes no sort, and two or three reads of the row.

#include "Lesson.h"

using namespace topk;
using namespace topk::dsl;

static void trimmedMean() {
  Matrix<Float> scores("scores", ElementType::F32);
  Matrix<Float> results("results", ElementType::F32, {.columns = 2});
  Set<Float> all = scores.load(row()).entries;

  // `n` is a value of the kernel's. It computes as an int does, but a C++ `if`
  // cannot test it; `select` and `when` can.
  Int n = count(all), cut = n / 10;

  // `kth` gives the entry at one place in an order. These three share their
  // reads.
  Float low = kth(all, cut + 1, lowestFirst()).score;
  Float median = kth(all, (n + 1) / 2, lowestFirst()).score;
  Float high = kth(all, n - cut, lowestFirst()).score;

  // A filter would keep too many scores if some tie with `low` or `high`.
  // Clamping instead makes the trimmed ones known, so they can be subtracted.
  // `map` stores nothing: its function runs inside the sum's read. That sum has
  // the same bits however many threads share the row.
  auto clamped = [&](Entry<Float> e) { return min(max(e.score, low), high); };
  Float kept = sum(all.map(clamped)) - toFloat(cut) * (low + high);

  results.write(0, median);
  results.write(1, kept / toFloat(n - 2 * cut));
}

static void check(lesson::Bench &bench) {
  constexpr int kRows = 2, kColumns = 30'001, kCut = kColumns / 10;
  auto scores = bench.randomScores(kRows, kColumns);
  for (float &score : scores[1])
    score = std::round(score + 0.3F);
  auto results = bench.array<float>(kRows, 2);

  bench.run({scores.as("scores"), results.as("results")});

  for (int row = 0; row < kRows; ++row) {
    std::ranges::sort(scores[row]);
    lesson::expect(results[row][0] == scores[row][kColumns / 2],
                   "the median differs from a sort's");
    double kept =
        std::reduce(scores[row].begin() + kCut, scores[row].end() - kCut, 0.0);
    lesson::expect(std::abs(results[row][1] - kept / (kColumns - 2 * kCut)) <
                       1e-6,
                   "the trimmed mean differs from a sort's");
  }
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "trimmed_mean", trimmedMean, check);
}
