// Lesson 5: a top-k without `best`, from the three primitives that the compiler
// expands `best` into: histogram, scan and compact.

#include "Lesson.h"

using namespace topk;
using namespace topk::dsl;

static void topKByHand() {
  Matrix<Float> scores("scores", ElementType::F32);
  Matrix<Int> indices("indices", ElementType::I32, {.columns = "k"});

  // A key is an unsigned integer that puts the entries in order, lowest first,
  // so we can take it apart into digits.
  Set<UInt> left = scores.load(row()).entries.map(highestFirst());
  Int needed = indices.columns();

  // A sink is the list behind `writeList`. It can be filled in several steps.
  Sink<UInt> out(left, {{indices, [](Entry<UInt> e) { return e.index; }, -1}});

  // Each round finds the next 8 bits of the k-th key.
  for (int shift = 24; shift >= 0; shift -= 8) {
    auto digitOf = [&](Entry<UInt> e) { return asInt(e.score >> shift & 255); };

    // `histogram` counts the entries of each digit, `scan` makes the counts
    // running totals, and `search` finds the bin in which they reach `needed`.
    Boundary edge = search(scan(histogram(left, 256, digitOf)), needed);
    out.append(
        left.filter([&](Entry<UInt> e) { return digitOf(e) < edge.bin; }));
    needed = needed - edge.before;

    // Only that bin is undecided. `compact` means the same set, but asks to
    // keep it on the chip, so that later rounds need not read the row. If it
    // does not fit, they do read the row: it is slower, and just as right.
    left = compact(
        left.filter([&](Entry<UInt> e) { return digitOf(e) == edge.bin; }));
  }
  // What is left has one key, so the lowest indices win.
  out.append(first(left, needed));
}

static void check(lesson::Bench &bench) {
  constexpr int kRows = 3, kColumns = 5001, kK = 40;
  auto scores = bench.randomScores(kRows, kColumns);
  // These share their first digit, and most of them the second.
  for (float &score : scores[1])
    score = 1000.5F + score / 8;
  std::ranges::fill(scores[2], 7);
  auto indices = bench.array<int32_t>(kRows, kK);

  bench.run({scores.as("scores"), indices.as("indices")});

  for (int row = 0; row < kRows; ++row)
    lesson::expectTop(indices[row], scores[row]);
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "top_k_by_hand", topKByHand, check);
}
