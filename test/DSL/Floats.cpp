// The language's functions and selections of floats, on the emulator.

#include "topk/DSL/DSL.h"
#include "topk/topk.hpp"

#include <gmock/gmock.h>

#include <bit>
#include <cfloat>
#include <cmath>

using namespace topk;
using namespace topk::dsl;
using testing::ElementsAre;
using testing::IsNan;

using Floats = std::vector<float>;

/// Runs a program on one row, and returns the `size` floats that it writes.
static Floats
runOnFloats(Floats row, size_t size,
            const std::function<void(Set<Float>, Matrix<Float>)> &body) {
  std::string text = save({"test", [&] {
                             Matrix<Float> in("in", ElementType::F32),
                                 out("out", ElementType::F32);
                             body(in.load(dsl::row()).entries, out);
                           }});
  Floats results(size);
  auto matrix = [](const char *name, Floats &floats) {
    return topk_matrix_argument(
        name, TOPK_TYPE_F32, topk_dense(floats.data(), 1, std::ssize(floats)));
  };
  Kernel::load(Runtime({.device = "emulator", .cache_bytes = -1}), text)
      .launch({matrix("in", row), matrix("out", results)});
  return results;
}

static void expectNear(const std::function<Float(Float)> &ours,
                       double (*exact)(double), double bound) {
  Floats inputs{0,        -0.F,      1,  -1, FLT_MAX, FLT_TRUE_MIN,
                INFINITY, -INFINITY, NAN};
  // A prime step meets every exponent, and every pattern of low bits.
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 20011)
    inputs.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  Floats results = runOnFloats(
      inputs, inputs.size(), [&](Set<Float> all, Matrix<Float> out) {
        out.store(all.map([&](Entry<Float> e) { return ours(e.score); }));
      });
  for (size_t i = 0; i < inputs.size(); ++i) {
    double expected = exact(inputs[i]);
    if (std::isnan(expected))
      ASSERT_THAT(results[i], IsNan()) << inputs[i];
    else if (std::isinf(expected))
      ASSERT_EQ(results[i], expected) << inputs[i];
    else
      ASSERT_NEAR(results[i], expected, bound * std::abs(expected))
          << inputs[i];
  }
}

TEST(Floats, FunctionsKeepTheirErrorBounds) {
  expectNear([](Float x) { return log(x); }, std::log, 2e-7);
  expectNear([](Float x) { return sqrt(x); }, std::sqrt, 6e-8);
  expectNear([](Float x) { return tanh(x); }, std::tanh, 3e-7);
}

TEST(Floats, ExtremesOfSpecialValues) {
  auto extremes = [](const Floats &row) {
    return runOnFloats(row, 2, [](Set<Float> all, Matrix<Float> out) {
      out.write(0, minimum(all.slice(1, INT32_MAX)));
      out.write(1, maximum(all.slice(1, INT32_MAX)));
    });
  };
  EXPECT_THAT(extremes({99, 3, -2, 7}), ElementsAre(-2, 7));
  EXPECT_THAT(extremes({99}), ElementsAre(INFINITY, -INFINITY));
  EXPECT_THAT(extremes({99, INFINITY}), ElementsAre(INFINITY, INFINITY));
  EXPECT_THAT(extremes({99, -INFINITY}), ElementsAre(-INFINITY, -INFINITY));
  EXPECT_THAT(extremes({99, 1, -NAN, 2}), ElementsAre(IsNan(), IsNan()));
}

TEST(Floats, KthGivesQuantilesAndNanWhereThereIsNone) {
  constexpr int kColumns = 30011;
  Floats row(kColumns);
  // The prime length makes this a permutation.
  for (int i = 0; i < kColumns; ++i)
    row[i] = static_cast<float>(i * 7919 % kColumns);
  Floats found = runOnFloats(row, 4, [](Set<Float> all, Matrix<Float> out) {
    auto rising = [](Entry<Float> e) { return key(e.score, NanOrder::High); };
    std::vector<Float> scores;
    for (int place : {3001, 15006, 0, kColumns + 1})
      scores.push_back(kth(all, place, rising).score);
    for (size_t i = 0; i < scores.size(); ++i)
      out.write(i, scores[i]);
  });
  EXPECT_THAT(found, ElementsAre(3000, 15005, IsNan(), IsNan()));
}
