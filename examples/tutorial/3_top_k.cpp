// Lesson 3: the exact top k, nearly always in one pass over the row.

#include "Lesson.h"

#include <algorithm>
#include <numeric>

using namespace topk;
using namespace topk::dsl;

static void topK() {
  Matrix<Float> scores("scores", ElementType::F32);
  // The extent named "k" tells the planner how large to make the buffers.
  Matrix<Int> indices("indices", ElementType::I32, {.columns = "k"});
  // A trace is an output that tells, for each row, which way it went.
  Trace trace;

  Set<Float> all = scores.load(row()).entries;
  Int k = indices.columns();

  // Orders go from the lowest key up, and ties go to the lower index.
  auto keyOf = [](Entry<Float> e) { return ~key(e.score, NanOrder::Low); };
  Sink<Float> out(all, {{indices, [](Entry<Float> e) { return e.index; }, -1}});
  out.sortBy(keyOf);

  // The compiler chooses how to find them. For a long row, it guesses from a
  // sample a score that somewhat more than k entries beat, and keeps those. If
  // the guess is wrong it recovers, and the trace tells which way it went.
  trace.followSelections();
  out.append(best(all, k, keyOf));
}

static void check(lesson::Bench &bench) {
  constexpr int kRows = 3, kColumns = 20'000, kK = 40;
  auto scores = bench.randomScores(kRows, kColumns);
  std::iota(scores[1].begin(), scores[1].end(), 0.0F);
  std::ranges::fill(scores[2], 7); // No score beats a guess of 7.
  auto indices = bench.array<int32_t>(kRows, kK);
  auto trace = bench.array<int32_t>(kRows, 4);

  bench.run({scores.as("scores"), indices.as("indices"), trace.as("trace")});

  for (int row = 0; row < kRows; ++row) {
    std::printf("row %d: way %d, with %d candidates and %d reads of the row\n",
                row, trace[row][0], trace[row][1], trace[row][3]);
    std::vector<int32_t> sorted(kColumns);
    std::iota(sorted.begin(), sorted.end(), 0);
    std::ranges::sort(sorted, {},
                      [&](int32_t i) { return std::pair(-scores[row][i], i); });
    sorted.resize(kK);
    lesson::expect(std::ranges::equal(indices[row], sorted),
                   "the indices differ from a sort's");
  }
  lesson::expect(trace[0][3] == 1, "an ordinary row was read again");
  lesson::expect(trace[0][0] != trace[2][0], "the rows did not try two ways");
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "top_k", topK, check);
}
