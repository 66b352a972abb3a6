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

  // `out.append(best(all, k, keyOf))` would be a whole top-k, but on a long row
  // `best` reads it several times, as lesson 2 might. So we first guess, from a
  // sample, a score that somewhat more than k entries beat, and keep those.
  Float guess = estimate(all, k).threshold;
  Set<Float> candidates =
      compact(all.filter([&](Entry<Float> e) { return e.score > guess; }));

  // An estimate promises nothing, so the program must be right for any guess.
  // If k entries beat it, the k best are among them. If not, we pay for the
  // slow way. `when` branches in the kernel, for the whole row at once.
  when(
      count(candidates) >= k,
      [&] {
        trace.note(1);
        out.append(best(candidates, k, keyOf));
      },
      [&] {
        trace.note(2);
        out.append(best(all, k, keyOf));
      });

  // lib/Programs/Select.cpp is this program, with cheaper ways to recover.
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
  lesson::expect(trace[0][0] == 1 && trace[2][0] == 2,
                 "the rows did not try both ways");
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "top_k", topK, check);
}
