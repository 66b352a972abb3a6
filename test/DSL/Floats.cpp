// The language's functions and selections of floats, on the emulator.

#include "topk/DSL/DSL.h"
#include "topk/topk.hpp"

#include <gmock/gmock.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <random>
#include <span>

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
    std::vector<Float> scores;
    for (int place : {3001, 15006, 0, kColumns + 1})
      scores.push_back(kth(all, place, lowestFirst()).score);
    for (size_t i = 0; i < scores.size(); ++i)
      out.write(i, scores[i]);
  });
  EXPECT_THAT(found, ElementsAre(3000, 15005, IsNan(), IsNan()));
}

/// The sum, the mean and the log-sum-exp of all but the first score.
static Floats reduceRest(const Floats &row) {
  return runOnFloats(row, 3, [](Set<Float> all, Matrix<Float> out) {
    Set<Float> rest = all.slice(1, INT32_MAX);
    out.write(0, sum(rest));
    out.write(1, mean(rest));
    out.write(2, logSumExp(rest));
  });
}

TEST(Floats, SumsOfSpecialValues) {
  constexpr float kInf = INFINITY;
  EXPECT_THAT(reduceRest({9}), ElementsAre(0, IsNan(), -kInf));
  EXPECT_THAT(reduceRest({9, 1, kInf}), ElementsAre(kInf, kInf, kInf));
  EXPECT_THAT(reduceRest({9, 1, -kInf}), ElementsAre(-kInf, -kInf, 1));
  EXPECT_THAT(reduceRest({9, -kInf}), ElementsAre(-kInf, -kInf, -kInf));
  EXPECT_THAT(reduceRest({9, kInf, -kInf}),
              ElementsAre(IsNan(), IsNan(), kInf));
  EXPECT_THAT(reduceRest({9, 1, NAN}), ElementsAre(IsNan(), IsNan(), IsNan()));
  EXPECT_THAT(reduceRest({9, FLT_MAX, FLT_MAX}),
              ElementsAre(kInf, FLT_MAX, FLT_MAX));
  EXPECT_THAT(reduceRest({9, 0x1p30, 3, -0x1p30}), ElementsAre(3, 1, 0x1p30));
  EXPECT_EQ(reduceRest({9, FLT_TRUE_MIN, 2 * FLT_TRUE_MIN})[0],
            3 * FLT_TRUE_MIN);
}

TEST(Floats, SumsKeepTheirErrorBoundsInAnyOrder) {
  std::mt19937 random;
  for (float spread : {1e-30F, 3.F, 1e30F}) {
    Floats row(20000);
    for (float &score : row)
      score = std::normal_distribution<float>(0, spread)(random);
    row[0] = 0;
    long double exact = 0, terms = 0, peak = std::ranges::max(row);
    for (float score : std::span(row).subspan(1)) {
      exact += score;
      terms += std::exp(score - peak);
    }
    Floats found = reduceRest(row);
    EXPECT_FLOAT_EQ(found[0], exact);
    EXPECT_FLOAT_EQ(found[1], exact / (row.size() - 1));
    EXPECT_NEAR(found[2], peak + std::log(terms), 4e-6 + FLT_EPSILON * peak);
    std::shuffle(row.begin() + 1, row.end(), random);
    EXPECT_EQ(reduceRest(row), found);
  }
}

TEST(Floats, DoublesAreSummedAsDoubles) {
  Floats found =
      runOnFloats({1, 3, -1}, 1, [](Set<Float> all, Matrix<Float> out) {
        // The terms are 2^800, 3 * 2^730 and -2^800.
        Float one = toFloat(int32(1), ElementType::F64);
        out.write(0, float32(sum(all.map([&](Entry<Float> e) {
                               return select(e.index == 1, one * 0x1p730,
                                             one * 0x1p800) *
                                      e.score;
                             })) /
                             0x1p730));
      });
  EXPECT_THAT(found, ElementsAre(3));
}

TEST(Floats, APlainTopKReadsTheRowOnce) {
  Floats row(100003), values(2);
  for (size_t i = 0; i < row.size(); ++i)
    row[i] = static_cast<float>(i * 7919 % row.size());
  std::vector<int32_t> indices(2), trace(4);
  std::string text = save(
      {"top_k", [] {
         Matrix<Float> in("in", ElementType::F32);
         Matrix<Int> indices("indices", ElementType::I32, {.columns = "k"});
         Matrix<Float> values("values", ElementType::F32, {.columns = "k"});
         Trace trace;
         writeList(best(in.load(dsl::row()).entries, indices.columns(),
                        highestFirst()),
                   indices, values, 0);
       }});
  auto matrix = [](const char *name, topk_type type, auto &elements) {
    return topk_matrix_argument(
        name, type, topk_dense(elements.data(), 1, std::ssize(elements)));
  };
  Kernel::load(Runtime({.device = "emulator", .cache_bytes = -1}), text)
      .launch({matrix("in", TOPK_TYPE_F32, row),
               matrix("indices", TOPK_TYPE_I32, indices),
               matrix("values", TOPK_TYPE_F32, values),
               matrix("trace", TOPK_TYPE_I32, trace)});
  EXPECT_THAT(values, testing::UnorderedElementsAre(100002, 100001));
  EXPECT_THAT(values, ElementsAre(row.at(indices[0]), row.at(indices[1])));
  EXPECT_EQ(trace[3], 1);
}
