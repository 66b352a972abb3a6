// Lesson 1: a threshold filter. It lists the columns whose scores reach a bar.

#include "Lesson.h"

#include <algorithm>

using namespace topk;
using namespace topk::dsl;

// A program is a C++ function about one row. It runs once, on the host, and
// what it does with the language's values is recorded as a kernel.
static void threshold() {
  // Every argument has a name, by which a launch passes it. Matrices have the
  // same rows unless they say otherwise; their columns may be any number, a
  // given one, or a name that other matrices can share.
  Matrix<Float> scores("scores", ElementType::F32);
  Float bar = argument<Float>("bar", ElementType::F32);
  Matrix<Int> columns("columns", ElementType::I32, {.columns = "k"});
  Matrix<Int> counts("counts", ElementType::I32, {.columns = 1});

  // A set holds entries, each a score and the index of its column. It has no
  // order, and its size is known only when the kernel runs.
  Set<Float> all = scores.load(row()).entries;

  // This reads nothing yet. A filter is a recipe, which is fused into whatever
  // consumes it. `e.score >= bar` is a Bool of the kernel's, so a C++ `if`
  // cannot test it; `select(test, a, b)` chooses between two values.
  Set<Float> high = all.filter([&](Entry<Float> e) { return e.score >= bar; });

  // A sink is a list that fills the row of an output: here with each entry's
  // index, in ascending order, and then with -1.
  Sink<Float> out(all, {{columns, [](Entry<Float> e) { return e.index; }, -1}});
  out.sortBy([](Entry<Float> e) { return asUInt(e.index); });

  // A sink drops what does not fit, but does not say which. `first` does.
  out.append(first(high, columns.columns()));
  counts.write(0, count(high));

  // Nothing above names a thread, a barrier or shared memory. The planner picks
  // those for each shape, and its choice never changes a result.
}

static void check(lesson::Bench &bench) {
  constexpr int kRows = 3, kColumns = 1000, kWidth = 32;
  constexpr float kBar = 2;
  auto scores = bench.randomScores(kRows, kColumns);
  std::ranges::fill(scores[1], 0); // Nothing passes.
  std::ranges::fill(scores[2], 5); // More pass than fit.
  auto columns = bench.array<int32_t>(kRows, kWidth);
  auto counts = bench.array<int32_t>(kRows, 1);

  bench.run({scores.as("scores"), topk_real_argument("bar", kBar),
             columns.as("columns"), counts.as("counts")});

  for (int row = 0; row < kRows; ++row) {
    std::vector<int32_t> expected;
    for (int column = 0; column < kColumns; ++column)
      if (scores[row][column] >= kBar)
        expected.push_back(column);
    lesson::expect(counts[row][0] == std::ssize(expected), "a wrong count");
    expected.resize(kWidth, -1);
    lesson::expect(std::ranges::equal(columns[row], expected), "a wrong list");
  }
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "threshold", threshold, check);
}
