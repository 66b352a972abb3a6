// Lesson 4: gradient compression. It moves the entries of the largest magnitude
// out of a gradient, and leaves the rest for a later step. That takes one read,
// and no copy.

#include "Lesson.h"

#include <utility>

using namespace topk;
using namespace topk::dsl;

static void takeLargest() {
  Matrix<Float> gradient("gradient", ElementType::F32);
  // The caller makes these a thousandth as wide as the gradient.
  Matrix<Int> indices("indices", ElementType::I32, {.columns = "k"});
  Matrix<Float> values("values", ElementType::F32, {.columns = "k"});

  // An order can be by any function of an entry. The scores keep their signs.
  auto magnitude = [](Entry<Float> e) { return abs(e.score); };
  Set<Float> all = gradient.load(row()).entries;
  Set<Float> top = best(all, indices.columns(), highestFirst(magnitude));

  // `store` writes each entry to its own column, and no other column. Every
  // read sees the gradient as it was at the launch, so these two lines could
  // stand in either order.
  gradient.store(top.map([](Entry<Float>) { return 0.0; }));
  writeList(top, indices, values, 0);
}

static void check(lesson::Bench &bench) {
  constexpr int kColumns = 50'000, kK = kColumns / 1000;
  auto gradient = bench.randomScores(1, kColumns);
  auto indices = bench.array<int32_t>(1, kK);
  auto values = bench.array<float>(1, kK);
  std::vector<float> expected(gradient[0].begin(), gradient[0].end());
  std::vector<float> magnitudes = expected;
  for (float &magnitude : magnitudes)
    magnitude = std::abs(magnitude);

  bench.run(
      {gradient.as("gradient"), indices.as("indices"), values.as("values")});

  lesson::expectTop(indices[0], magnitudes);
  for (int slot = 0; slot < kK; ++slot)
    lesson::expect(values[0][slot] ==
                       std::exchange(expected[indices[0][slot]], 0),
                   "a value is not its index's");
  lesson::expect(std::ranges::equal(gradient[0], expected),
                 "the gradient lost other entries than the listed ones");
}

int main(int argc, char **argv) {
  return lesson::main(argc, argv, "take_largest", takeLargest, check);
}
