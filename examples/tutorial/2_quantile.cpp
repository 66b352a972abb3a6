// Lesson 2: an exact quantile of each row, by histogram and scan, with no sort.

#include "Lesson.h"

#include <algorithm>

using namespace topk;
using namespace topk::dsl;

static void quantile() {
  Matrix<Float> scores("scores", ElementType::F32);
  Int percent = argument<Int>("percent", ElementType::I32);
  Matrix<Float> result("result", ElementType::F32, {.columns = 1});

  // A key is an unsigned integer of the same order as a score, so we can take
  // it apart into digits. `map` gives each entry a new score.
  Set<UInt> left = scores.load(row()).entries.map(
      [](Entry<Float> e) { return key(e.score, NanOrder::High); });

  // We want the entry that comes at this place, counting from 1.
  Int place = int32(int64(count(left) - 1) * percent / 100) + 1;

  // This loop is C++: it runs now, and records four rounds. Each finds the next
  // 8 bits of the answer's key.
  UInt answer = resize(0, 32);
  for (int shift = 24; shift >= 0; shift -= 8) {
    auto digitOf = [&](Entry<UInt> e) { return asInt(e.score >> shift & 255); };

    // `histogram` counts the entries of each digit, `scan` makes the counts
    // running totals, and `search` finds the bin in which they reach `place`.
    Boundary edge = search(scan(histogram(left, 256, digitOf)), place);
    answer = answer | asUInt(edge.bin) << shift;
    place = place - edge.before;

    // Only that bin matters now. `compact` means the same set, but asks to keep
    // it on the chip, so that later rounds need not read the row. If it does
    // not fit, they do read the row: it is slower, and just as right.
    left = compact(
        left.filter([&](Entry<UInt> e) { return digitOf(e) == edge.bin; }));
  }
  result.write(0, scoreOf(answer));
}

static void check(lesson::Bench &bench) {
  constexpr int kRows = 2, kColumns = 5001;
  auto scores = bench.randomScores(kRows, kColumns);
  // These share their first digit, and most of them the second.
  for (float &score : scores[1])
    score = 1000.5F + score / 8;
  auto result = bench.array<float>(kRows, 1);

  for (int percent : {0, 50, 90, 100}) {
    bench.run({scores.as("scores"), topk_integer_argument("percent", percent),
               result.as("result")});
    for (int row = 0; row < kRows; ++row) {
      std::vector<float> sorted(scores[row].begin(), scores[row].end());
      std::ranges::sort(sorted);
      lesson::expect(result[row][0] == sorted[(kColumns - 1) * percent / 100],
                     "a quantile differs from a sort's");
    }
  }
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "quantile", quantile, check);
}
