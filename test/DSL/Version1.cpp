// A program that was saved in version 1 of the format must run for ever.

#include "topk/DSL/DSL.h"
#include "topk/topk.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

using namespace topk;
using namespace topk::dsl;
using enum ElementType;
using testing::ElementsAre;

namespace {
/// Writes values to an output, and keeps what each should be.
struct Facts {
  void is(Int actual, int64_t value) {
    words.write(expected.size(), actual);
    expected.push_back(value);
  }
  void is(UInt actual, int64_t value) { is(asInt(resize(actual, 64)), value); }
  void is(Bool actual, bool value) { is(select(actual, int32(1), 0), value); }
  /// Compares in sixteenths.
  void is(Float actual, double value) {
    is(toInt(actual * 16, -9999, 9999), static_cast<int64_t>(value * 16));
  }

  std::vector<int64_t> &expected;
  Matrix<Int> words{"words", I64};
};
} // namespace

static void stateScalars(Facts &f) {
  Int a = argument<Int>("minus_14", I32), b = argument<Int>("four", I64);
  Float x = argument<Float>("two_and_a_half", F32);
  Float y = argument<Float>("quarter", F64);
  UInt u = asUInt(a), v = resize(asUInt(b), 32);
  f.is((a + b) * (a - b), 180);
  f.is(a / b, -3);
  f.is(u / v, 0x3FFF'FFFC);
  f.is((a & 6) | (b ^ 5), 3);
  f.is((a << b) + (a >> 2), -228);
  f.is(min(a, b) * 10 + max(a, b), -136);
  f.is((max(u, v) >> 28) + min(u, v), 19);
  f.is(resize(u, 16), 0xFFF2);
  f.is(resize(u, 128) << 64 >> 80, 0xFFFF);
  f.is(leadingZeros(v), 29);
  f.is(a < b && a <= b && a != b && u > v && u >= v, true);
  f.is(a > b || a >= b || a == b || u < v || u <= v, false);
  f.is(x > y && x >= y && x != y && f.words.rows() > 0, true);
  f.is(x < y || x <= y || x == y, false);
  f.is((x + y) * (x - y) / y, 24.75);
  f.is(fma(x, x, abs(-y)), 6.5);
  f.is(min(x, y) - max(x, y), -2.25);
  f.is(toFloat(a, F16) + toFloat(v, BF16), -10.0);
  f.is(bitsOf(x), 0x4020'0000);
  f.is(scoreOf(key(x, NanOrder::High)), 2.5);
  f.is(rank(v, a + 15, Ties::Low), (int64_t{4} << kIndexBits) + 1);
  f.is(choose(x > 2, [&] { return a; }, [&] { return -a; }), -14);
  auto [power] = loop(
      std::tuple(int32(1)), [&](Int n) { return n < -a; },
      [](Int n) { return std::tuple(n * 3); });
  f.is(power, 27);
}

/// Inputs/version1.mlir was saved from this, so neither may change.
static void everything(std::vector<int64_t> &expected) {
  Matrix<Float> scores("scores", F32, {.columns = "n", .strided = true});
  Matrix<Int> pairs("pairs", I32, {.columns = "k"});
  Matrix<Float> doubled("doubled", F32, {.columns = "n"});
  Trace trace;
  Facts f{expected};
  stateScalars(f);

  // The scores are 3, -1, 4, 1, -5, 9, 2 and 6.
  Set<Float> all = scores.load(row()).entries;
  auto keyOf = [](Entry<Float> e) { return ~key(e.score, NanOrder::Low); };
  Set<Int> ints = all.map([](Entry<Float> e) { return toInt(e.score, -9, 9); });
  Set<UInt> bits = ints.map([](Entry<Int> e) { return asUInt(e.score); });
  f.is(scores.at(0, scores.columns() - 1, 0), 6.0);
  f.is(count(all.slice(2, 5)), 3);
  f.is(sum(first(ints, 3, Ties::High)), 17);
  f.is(minimum(ints) * maximum(ints), -45);
  f.is(maximum(bits) - minimum(bits), 0xFFFF'FFFE);
  Boundary edge = search(
      scan(histogram(ints, 8, [](Entry<Int> e) { return e.score / 3; })), 5);
  f.is(edge.bin * 100 + edge.before * 10 + edge.inside, 132);
  f.is(sum(range(5)), 10);
  f.is(minimum(segments(ints, 0, 8, 3, 0, [](Int a, Int b) { return a + b; })),
       5);
  f.is(tabulate(all, 4).at(2), 4.0);
  Ranking<Float> top = ranking(all, 3, 4, keyOf);
  f.is(top.indices.at(1) * 10 + top.count, 73);

  // Whatever the guess, one of the two sets holds the best.
  Float guess = estimate(all, 2).threshold;
  Set<Float> high =
      compact(all.filter([&](Entry<Float> e) { return e.score > guess; }),
              /*expect=*/4);
  Sink<Float> out(all, {{pairs, [](Entry<Float> e) { return e.index; }, -1}});
  out.expand(2, 20, 21);
  out.sortBy(keyOf);
  when(
      count(high) >= 2, [&] { out.append(best(high, 2, keyOf)); },
      [&] { out.append(best(all, 2, keyOf)); });
  doubled.store(all.map([](Entry<Float> e) { return e.score * 2; }));
  trace.note(7);
}

static void expectItRuns(const std::string &text,
                         const std::vector<int64_t> &expected) {
  float scores[] = {3, -1, 4, 1, -5, 9, 2, 6}, doubled[8] = {};
  int32_t pairs[6] = {}, trace[4] = {};
  std::vector<int64_t> words(expected.size());
  Runtime runtime({.device = "emulator", .cache_bytes = -1});
  Kernel::load(runtime, text)
      .launch({
          topk_matrix_argument("scores", TOPK_TYPE_F32,
                               topk_dense(scores, 1, 8)),
          topk_matrix_argument("pairs", TOPK_TYPE_I32, topk_dense(pairs, 1, 6)),
          topk_matrix_argument("doubled", TOPK_TYPE_F32,
                               topk_dense(doubled, 1, 8)),
          topk_matrix_argument("trace", TOPK_TYPE_I32, topk_dense(trace, 1, 4)),
          topk_matrix_argument("words", TOPK_TYPE_I64,
                               topk_dense(words.data(), 1, std::ssize(words))),
          topk_integer_argument("minus_14", -14),
          topk_integer_argument("four", 4),
          topk_real_argument("two_and_a_half", 2.5),
          topk_real_argument("quarter", 0.25),
      });
  EXPECT_THAT(words, testing::ElementsAreArray(expected));
  EXPECT_THAT(pairs, ElementsAre(10, 11, 14, 15, 20, -1));
  EXPECT_THAT(doubled, ElementsAre(6, -2, 8, 2, -10, 18, 4, 12));
  EXPECT_EQ(trace[0], 7);
}

TEST(Version1, RunsAsTheSameProgramDoesToday) {
  std::vector<int64_t> expected;
  std::string today = save({"everything", [&] { everything(expected); }});
  expectItRuns(today, expected);

  std::ostringstream stored;
  ASSERT_TRUE(stored << std::ifstream(TOPK_VERSION1_PROGRAM).rdbuf());
  expectItRuns(stored.str(), expected);
}
