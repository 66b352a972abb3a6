// The language's functions and selections of floats, on the emulator. With
// TOPK_TEST_GPU set, those that use `runOnFloats` run on a GPU instead.

#include "CudaDevice.h"
#include "DeviceBuffer.h"
#include "Dispatcher.h"
#include "EmulatorDevice.h"
#include "NamedArguments.h"
#include "topk/DSL/DSL.h"
#include "topk/topk.hpp"

#include <gmock/gmock.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <random>
#include <span>

using namespace topk;
using namespace topk::dsl;
using testing::ElementsAre;
using testing::IsNan;

using Floats = std::vector<float>;

/// Runs a program on one row, and returns the `size` floats that it writes.
static Floats
runOnFloats(const Floats &row, size_t size,
            const std::function<void(Set<Float>, Matrix<Float>)> &body) {
  std::string text = save({"test", [&] {
                             Matrix<Float> in("in", ElementType::F32),
                                 out("out", ElementType::F32);
                             body(in.load(dsl::row()).entries, out);
                           }});
  std::unique_ptr<Device> device =
      std::getenv("TOPK_TEST_GPU") ? createCudaDevice() : createEmulator();
  Floats results(size);
  DeviceBuffer in(*device, std::as_bytes(std::span(row))),
      out(*device, std::as_bytes(std::span(results)));
  topk_argument arguments[] = {
      topk_matrix_argument("in", TOPK_TYPE_F32,
                           topk_dense(in.data(), 1, std::ssize(row))),
      topk_matrix_argument("out", TOPK_TYPE_F32,
                           topk_dense(out.data(), 1, std::ssize(results)))};
  Dispatcher dispatcher(std::make_shared<Executor>(*device),
                        SavedProgram{text});
  Binding binding = bindByName(dispatcher.binder(), arguments);
  dispatcher.launch(binding, nullptr);
  device->synchronize(nullptr);
  device->download(results.data(), out.data(), size * sizeof(float));
  return results;
}

static Floats applyTo(const std::function<Float(Float)> &function,
                      const Floats &inputs) {
  return runOnFloats(
      inputs, inputs.size(), [&](Set<Float> all, Matrix<Float> out) {
        out.store(all.map([&](Entry<Float> e) { return function(e.score); }));
      });
}

/// Whether `actual` is within a relative `bound` of `exact`. A subnormal may be
/// off by its last bit too, and a zero must have the right sign.
static bool isNear(float actual, double exact, double bound) {
  auto rounded = static_cast<float>(exact);
  if (std::isnan(exact))
    return std::isnan(actual);
  if (std::isinf(rounded) || exact == 0)
    return actual == rounded && std::signbit(actual) == std::signbit(exact);
  return std::abs(actual - exact) <=
         bound * std::abs(exact) +
             (bound != 0 && std::abs(exact) < FLT_MIN ? FLT_TRUE_MIN : 0);
}

/// Checks the special values, and the finite ones in [low, high].
static void expectNear(const char *name,
                       const std::function<Float(Float)> &ours,
                       double (*exact)(double), double bound,
                       float low = -FLT_MAX, float high = FLT_MAX) {
  Floats inputs{0,   -0.F, 1,    -1,  FLT_MAX,  FLT_TRUE_MIN, 0.5,
                1.5, -2.5, -0.5, NAN, INFINITY, -INFINITY};
  // A prime step meets every exponent, and every pattern of low bits.
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 20011)
    if (auto x = std::bit_cast<float>(static_cast<uint32_t>(bits));
        !(x < low || x > high))
      inputs.push_back(x);
  Floats results = applyTo(ours, inputs);
  for (size_t i = 0; i < inputs.size(); ++i)
    ASSERT_PRED3(isNear, results[i], exact(inputs[i]), bound)
        << name << " of " << inputs[i];
}

#define EXPECT_LIKE_STD(function, ...)                                         \
  expectNear(                                                                  \
      #function, [](Float x) { return function(x); }, std::function,           \
      __VA_ARGS__)

TEST(Floats, FunctionsKeepTheirErrorBounds) {
  EXPECT_LIKE_STD(log, 2e-7);
  EXPECT_LIKE_STD(log2, 3e-7);
  EXPECT_LIKE_STD(log10, 4e-7);
  EXPECT_LIKE_STD(log1p, 4e-7);
  EXPECT_LIKE_STD(exp2, 2e-7);
  EXPECT_LIKE_STD(expm1, 1e-6, -FLT_MAX, 88.3);
  EXPECT_LIKE_STD(sqrt, 6e-8);
  EXPECT_LIKE_STD(tanh, 3e-7);
  expectNear(
      "rsqrt", [](Float x) { return rsqrt(x); },
      [](double x) { return 1 / std::sqrt(x); }, 2e-7);
  expectNear(
      "sigmoid", [](Float x) { return sigmoid(x); },
      [](double x) { return 1 / (1 + std::exp(-x)); }, 7e-7, -87.3);
}

TEST(Floats, AnEstimateOfExp2KeepsItsErrorBound) {
  auto estimate = [](Float x) { return estimateExp2(x); };
  expectNear("estimateExp2", estimate, std::exp2, 1e-6, -125.999);

  // What lies below the normal floats may be flushed to 0.
  const Floats powers{-126, -126.001, -127, -140.5, -149, -151, -FLT_MAX};
  Floats results = applyTo(estimate, powers);
  for (size_t i = 0; i < powers.size(); ++i) {
    double exact = std::exp2(double{powers[i]});
    EXPECT_TRUE(isNear(results[i], exact, 1e-6) ||
                (results[i] == 0 && exact * (1 - 1e-6) < FLT_MIN))
        << results[i] << " for " << powers[i];
  }
}

TEST(Floats, AtMostLowersOnlyWhatIsAboveItsCeiling) {
  const Floats row{1, 2, 3, INFINITY, -INFINITY, NAN};
  EXPECT_THAT(applyTo([](Float x) { return atMost(x, 2); }, row),
              ElementsAre(1, 2, 2, 2, -INFINITY, IsNan()));
  EXPECT_THAT(applyTo([](Float x) { return atMost(2, x); }, row),
              ElementsAre(1, 2, 2, 2, -INFINITY, 2));
}

/// The numbers below `size`, shuffled. It must be a prime other than 7919.
static Floats makePermutation(size_t size) {
  Floats row(size);
  for (size_t i = 0; i < size; ++i)
    row[i] = static_cast<float>(i * 7919 % size);
  return row;
}

TEST(Floats, ASelectionTakesCappedScoresAndNotTheirCeilings) {
  auto findThird = [](bool sharesRead) {
    return runOnFloats(
        makePermutation(30011), 2, [&](Set<Float> all, Matrix<Float> out) {
          // Odd scores lie far below their ceilings, and even ones above.
          Set<Float> capped = all.map([](Entry<Float> e) {
            Bool isOdd = toInt(e.score, 0, INT32_MAX) % 2 == 1;
            return atMost(select(isOdd, -e.score, e.score * 2), e.score);
          });
          Float peak = sharesRead ? maximum(all) : float32(0);
          out.write(0, kth(capped, 3, highestFirst(NanOrder::Low)).score);
          out.write(1, peak);
        });
  };
  EXPECT_THAT(findThird(false), ElementsAre(30006, 0));
  EXPECT_THAT(findThird(true), ElementsAre(30006, 30010));
}

TEST(Floats, ACeilingThatIsNanCapsNothingEvenIfItIsCappedItself) {
  Floats found =
      runOnFloats({NAN, 7, NAN, -1}, 1, [](Set<Float> all, Matrix<Float> out) {
        out.write(0, toFloat(count(all.filter([](Entry<Float> e) {
                    return atMost(toFloat(e.index) + 5, atMost(e.score, 0)) > 1;
                  }))));
      });
  EXPECT_THAT(found, ElementsAre(2));
}

TEST(Floats, AScreenSeesAnUpdatedMatrixAsItWas) {
  std::string text = save(
      {"test", [] {
         Matrix<Int> numbers("numbers", ElementType::I32);
         Set<Int> all = numbers.load(row()).entries;
         Set<Float> capped = all.map([](Entry<Int> e) {
           return atMost(toFloat(e.score), toFloat(e.index % 1000));
         });
         Float guess = estimate(capped, 100).threshold;
         Int above =
                 count(capped.filter([&](auto e) { return e.score > guess; })),
             others =
                 count(capped.filter([&](auto e) { return e.score <= guess; }));
         // The store shares the counts' sweep.
         numbers.store(all.map([](auto) { return -1; }));
         numbers.write(0, above);
         numbers.write(1, others);
       }});
  std::vector<int32_t> numbers(5003, 1000);
  Kernel::load(Runtime({.device = "emulator", .cache_bytes = -1}), text)
      .launch({topk_matrix_argument("numbers", TOPK_TYPE_I32,
                                    topk_dense(numbers.data(), 1, 5003))});
  EXPECT_GT(numbers[0], 0);
  EXPECT_EQ(numbers[0] + numbers[1], 5003);
}

TEST(Floats, EitherGivesTheScalarOfTheCaseThatItRuns) {
  auto run = [](const Floats &row) {
    return runOnFloats(row, 2, [](Set<Float> all, Matrix<Float> out) {
      Float total = sum(all);
      out.write(0, either(
                       total > 0, [&] { return maximum(all); },
                       [&] { return minimum(all); }));
      out.write(1,
                either(total > 0, [] { return 0.5; }, [&] { return total; }));
    });
  };
  EXPECT_THAT(run({3, -4, 9}), ElementsAre(9, 0.5));
  EXPECT_THAT(run({3, -14, 9}), ElementsAre(-14, -2));
}

TEST(Floats, RoundingIsExact) {
  EXPECT_LIKE_STD(floor, 0);
  EXPECT_LIKE_STD(ceil, 0);
  EXPECT_LIKE_STD(trunc, 0);
  EXPECT_LIKE_STD(round, 0);
  EXPECT_LIKE_STD(rint, 0);
}

TEST(Floats, PowersOfTwoAreExact) {
  Floats exponents, powers;
  for (int exponent = -149; exponent <= 127; ++exponent) {
    exponents.push_back(static_cast<float>(exponent));
    powers.push_back(std::ldexp(1.F, exponent));
  }
  EXPECT_EQ(applyTo([](Float x) { return exp2(x); }, exponents), powers);
  EXPECT_EQ(applyTo([](Float x) { return log2(x); }, powers), exponents);
}

TEST(Floats, AreClassified) {
  auto classify = [](Float x) {
    return toFloat(isnan(x)) + 2 * toFloat(isinf(x)) + 4 * toFloat(isfinite(x));
  };
  EXPECT_THAT(applyTo(classify, {NAN, -NAN, INFINITY, -INFINITY, 0, -FLT_MAX}),
              ElementsAre(1, 1, 2, 2, 4, 4));
}

TEST(Floats, PowKeepsItsErrorBoundAndTheSpecialCases) {
  const Floats special{0,        -0.F,      1,  -1,  2,       -2,
                       3,        -3,        .5, -.5, FLT_MAX, FLT_TRUE_MIN,
                       INFINITY, -INFINITY, NAN};
  Floats pairs;
  for (float base : special)
    for (float power : special)
      pairs.insert(pairs.end(), {base, power});
  // The results span the floats, from bases that are far from 1 or next to it.
  std::mt19937 random;
  auto uniform = [&](float most) {
    return std::uniform_real_distribution<float>(-most, most)(random);
  };
  for (int i = 0; i < 50000; ++i) {
    float base = std::exp2(uniform(i % 2 ? 126 : std::exp2(uniform(10) - 10)));
    pairs.insert(pairs.end(), {base, uniform(155) / std::log2(base)});
  }
  Floats results = runOnFloats(
      pairs, pairs.size() / 2, [](Set<Float> all, Matrix<Float> out) {
        // Each pair becomes one entry, with the bits of both floats.
        auto pack = [](Entry<Float> e) {
          return resize(bitsOf(e.score), 64) << asUInt(e.index % 2 * 32);
        };
        out.store(
            segments(all.map(pack), 0, count(all), 2, 0, [](UInt a, UInt b) {
              return a | b;
            }).map([](Entry<UInt> e) {
              return pow(floatFromBits(resize(e.score, 32)),
                         floatFromBits(resize(e.score >> 32, 32)));
            }));
      });
  for (size_t i = 0; i < results.size(); ++i) {
    double base = pairs[2 * i], power = pairs[2 * i + 1];
    ASSERT_PRED3(isNear, results[i], std::pow(base, power), 2e-7)
        << base << " to the " << power;
  }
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

// Beside another consumer, an extreme compares floats and not their keys.
TEST(Floats, ExtremesThatShareASweep) {
  auto extremes = [](const Floats &row) {
    return runOnFloats(row, 3, [](Set<Float> all, Matrix<Float> out) {
      Set<Float> some = all.filter([](auto e) { return e.score != 99; });
      Float low = minimum(some), high = maximum(some),
            constant = maximum(some.map([](auto) { return float32(0.5); }));
      out.write(0, low);
      out.write(1, high);
      out.write(2, constant);
    });
  };
  EXPECT_THAT(extremes({99, 3, -2, 7}), ElementsAre(-2, 7, 0.5));
  EXPECT_THAT(extremes({99}), ElementsAre(INFINITY, -INFINITY, -INFINITY));
  EXPECT_THAT(extremes({-INFINITY}), ElementsAre(-INFINITY, -INFINITY, 0.5));
  EXPECT_THAT(extremes({1, -NAN, 2}), ElementsAre(IsNan(), IsNan(), 0.5));
}

TEST(Floats, KthGivesQuantilesAndNanWhereThereIsNone) {
  constexpr int kColumns = 30011;
  Floats row = makePermutation(kColumns);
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
  Floats row = makePermutation(100003), values(2);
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
