// Lesson 1: the exact top k of each row, as fast as the shipped `select`.

#include "Lesson.h"

using namespace topk;
using namespace topk::dsl;

// A program is a C++ function about one row. It runs once, on the host, and
// what it does with the language's values is recorded as a kernel.
static void topK() {
  // Every argument has a name, by which a launch passes it. The extent named
  // "k" tells the planner how many entries a row selects.
  Matrix<Float> scores("scores", ElementType::F32);
  Matrix<Int> indices("indices", ElementType::I32, {.columns = "k"});
  Matrix<Float> values("values", ElementType::F32, {.columns = "k"});

  // A set holds entries, each a score and the index of its column. It has no
  // order, and its size is known only when the kernel runs.
  Set<Float> all = scores.load(row()).entries;

  // `best` says which entries; ties go to the lower index. The compiler decides
  // how to find them, and with which threads, barriers and shared memory.
  Set<Float> top = best(all, indices.columns(), highestFirst());

  // The list has no order. If the row is short, -1 and -inf pad it.
  writeList(top, indices, values, -INFINITY);
}

static void check(lesson::Bench &bench) {
  constexpr int kRows = 3, kColumns = 20'000, kK = 40;
  auto scores = bench.randomScores(kRows, kColumns);
  std::iota(scores[1].begin(), scores[1].end(), 0.0F);
  std::ranges::fill(scores[2], 7);
  auto indices = bench.array<int32_t>(kRows, kK);
  auto values = bench.array<float>(kRows, kK);

  bench.run({scores.as("scores"), indices.as("indices"), values.as("values")});

  for (int row = 0; row < kRows; ++row) {
    lesson::expectTop(indices[row], scores[row]);
    for (int slot = 0; slot < kK; ++slot)
      lesson::expect(values[row][slot] == scores[row][indices[row][slot]],
                     "a value is not its index's");
  }
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "top_k", topK, check);
}
