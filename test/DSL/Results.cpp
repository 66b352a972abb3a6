// What the language's operations give at their edges, on the emulator.

#include "EmulatorDevice.h"
#include "topk/Compiler/Compiler.h"
#include "topk/DSL/DSL.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>

using namespace topk;
using namespace topk::dsl;
using enum ElementType;

using Words = std::vector<int64_t>;

/// Runs a program on one row, and returns the `size` words that it writes.
static Words
run(Words input, size_t size,
    const std::function<void(Matrix<Int> input, Matrix<Int> output)> &body,
    Schedule schedule = {.threads = 32}) {
  Program program{"test", [&] {
                    Matrix<Int> input("input", I64), output("output", I64);
                    body(input, output);
                  }};
  Words output(size, 0x5A5A);
  auto matrixOf = [](Words &words, bool writable) {
    return MatrixArgument{
        {words.data(), 0, 1, 1, static_cast<int32_t>(words.size())},
        8,
        writable};
  };
  Argument arguments[] = {matrixOf(input, false), matrixOf(output, true),
                          INT32_MAX, 1};
  createEmulator({.check = true})
      ->load(compile(program, {.schedule = schedule, .stage = Stage::Bitcode}))
      ->launch({.rows = 1, .arguments = arguments});
  return output;
}

namespace {
/// Records claims about expressions. Every operand is read from memory in one
/// kernel and is a constant in another, since the compiler folds constants.
class Claims {
public:
  static void check(const std::function<void(Claims &)> &state) {
    // The first recording only collects the operands and the expected results.
    Claims first;
    save({"test", [&] {
            Matrix<Int> unused("unused", I64);
            state(first);
          }});
    for (bool folded : {false, true}) {
      Words actual = run(first.operands, first.expected.size(),
                         [&](Matrix<Int> input, Matrix<Int> output) {
                           Claims claims;
                           claims.output = &output;
                           claims.input = folded ? nullptr : &input;
                           state(claims);
                         });
      for (size_t i = 0; i < actual.size(); ++i)
        EXPECT_EQ(actual[i], first.expected[i])
            << "on line " << first.lines[i] << (folded ? ", folded" : "");
    }
  }

  Int i64(int64_t value) {
    operands.push_back(value);
    return input ? input->at(0, operands.size() - 1, 0) : int64(value);
  }
  Int i32(int32_t value) { return int32(i64(value)); }
  UInt u(int64_t value, int width) { return resize(asUInt(i64(value)), width); }
  Float f64(double value) {
    return floatFromBits(u(std::bit_cast<int64_t>(value), 64));
  }
  Float f32(float value) {
    return floatFromBits(u(std::bit_cast<uint32_t>(value), 32));
  }

  void equal(Int actual, int64_t value,
             SourceLocation here = SourceLocation::current()) {
    if (output)
      output->write(expected.size(), actual);
    expected.push_back(value);
    lines.push_back(here.line());
  }
  void equal(UInt actual, int64_t value,
             SourceLocation here = SourceLocation::current()) {
    equal(asInt(resize(actual, 64)), value, here);
  }
  /// Tells the zeros apart.
  void equal(Float actual, double value,
             SourceLocation here = SourceLocation::current()) {
    equal(bitsOf(toFloat(actual, F64)), std::bit_cast<int64_t>(value), here);
  }
  void holds(Bool actual, SourceLocation here = SourceLocation::current()) {
    equal(select(actual, int32(1), 0), 1, here);
  }
  void isNan(Float actual, SourceLocation here = SourceLocation::current()) {
    holds(!(actual < 0 || actual >= 0), here);
  }

private:
  const Matrix<Int> *input = nullptr, *output = nullptr;
  Words operands, expected;
  std::vector<uint32_t> lines;
};
} // namespace

TEST(Literals, TakeTheWidthOfWhatTheyMeet) {
  Claims::check([](Claims &c) {
    Float tenth = 0.1, half = 0.5F, two = 2;
    Int three = 3, large = int64_t{1} << 40;
    UInt ones = 0xFFFFFFFF;
    Bool yes = true;
    c.equal(tenth * c.f64(1), 0.1);
    c.equal(tenth * c.f32(1), 0.1F);
    c.equal(half * two, 1.0);
    c.equal(three << c.i64(40), int64_t{3} << 40);
    c.equal(large + three, (int64_t{1} << 40) + 3);
    c.equal(asInt(ones) + c.i64(0), -1);
    c.equal(toFloat(three, BF16), 3.0);
    c.equal(toFloat(0.1, F64), 0.1);
    c.holds(yes && three.width() == 32 && large.width() == 64);
    c.equal(select(c.i32(1) > 0, 5, 7), 5);
    c.equal(select(c.i32(1) < 0, 5, 7.5), 7.5);
    c.equal(sum(range(c.i32(4)).map([](auto) { return 2; })), 8);
    c.equal(count(range(c.i32(4)).filter([](auto) { return true; })), 4);
  });
}

TEST(Literals, LeaveBranchesAndStartLoops) {
  Claims::check([](Claims &c) {
    Float wide = c.f64(2);
    auto literal = [] { return 0.1; };
    auto scalar = [&] { return wide; };
    c.equal(choose(wide > 0, literal, scalar), 0.1);
    c.equal(choose(wide < 0, scalar, literal), 0.1);
    c.equal(
        choose(wide < 0, [] { return 1; }, [] { return 1L << 40; }), 1L << 40);
    auto [steps, total, last] = loop(
        std::tuple(0, 0.0, 7), [&](Int i, Float, Int) { return i < c.i32(3); },
        [](Int i, Float x, Int) { return std::tuple(i + 1, x + 0.5, 9); });
    c.equal(steps, 3);
    c.equal(total, 1.5);
    c.equal(last, 9);
    Int limit = c.i32(100);
    c.equal(
        loop(
            1, [&](Int n) { return n < limit; }, [](Int n) { return 2 * n; }),
        128);
  });
}

TEST(Scalars, HaveTheOperatorsThatANewcomerTries) {
  Claims::check([](Claims &c) {
    Int n = c.i32(-14);
    c.equal(abs(n), 14);
    c.equal(abs(asUInt(n)), 0xFFFFFFF2);
    c.equal(clamp(n, -3, 5), -3);
    c.equal(clamp(-n, -3, 5), 5);
    c.isNan(clamp(c.f32(NAN), 0, 1));
    c.equal(toInt(c.f32(-2.5)), -2);
    c.equal(toInt(c.f32(1e20)), INT32_MAX);
    c.holds(((n < 0) & (n > -20)) ^ ((n > 0) | ~(n < 0)));
    c.equal(n += 20, 6);
    c.equal(n <<= 2, 24);
    c.equal(n %= 7, 3);
    c.equal(floor(c.f64(-0x1p51 - 0.5)), -0x1p51 - 1);
    c.equal(rint(c.f64(0x1p40 + 0.5)), 0x1p40);
    c.equal(copysign(c.f64(3), c.f32(-0.F)), -3.0);
  });
}

// Subtraction is not associative, so this sees the order of the steps.
TEST(Segments, CombineInOneOrderWhetherOrNotTheirSizeIsConstant) {
  for (int size : {5, 20, 100, 700}) {
    Words input(1500);
    std::iota(input.begin(), input.end(), size);
    auto runWith = [&](bool isConstant) {
      return run(input, 300, [&](Matrix<Int> in, Matrix<Int> out) {
        out.store(segments(in.load(0).entries, 0, 1500,
                           isConstant ? size : int32(in.at(0, 0, 0)), 0,
                           [](Int a, Int b) { return 3 * a - b; }));
      });
    };
    EXPECT_EQ(runWith(false), runWith(true)) << size;
  }
}

TEST(Outputs, AMapToALiteralTakesTheWidthOfItsMatrix) {
  EXPECT_THAT(run({}, 3,
                  [](Matrix<Int>, Matrix<Int> out) {
                    out.store(range(2).map([](auto) { return -1; }));
                  }),
              testing::ElementsAre(-1, -1, 0x5A5A));
}

TEST(Integers, HaveTheUsualOperators) {
  Claims::check([](Claims &c) {
    Int a = c.i32(-14), b = c.i32(4);
    c.equal(a + b, -10);
    c.equal(a - b, -18);
    c.equal(a * b, -56);
    c.equal(a / b, -3);
    c.equal(a % b, -2);
    c.equal(a & 6, 2);
    c.equal(a | 6, -10);
    c.equal(a ^ 6, -12);
    c.equal(a << b, -224);
    c.equal(a >> 2, -4);
    c.equal(-a, 14);
    c.equal(~a, 13);
    c.equal(min(a, b), -14);
    c.equal(max(a, b), 4);
    c.equal(min(asUInt(a), asUInt(b)), 4);
    c.holds(a < b && a <= b && b > a && b >= a && a != b && !(a == b));
    c.holds(b <= 4 && b >= 4 && !(b < 4 || b > 4));
    c.holds(asUInt(a) > asUInt(b));
  });
}

TEST(Integers, WrapAtTheirWidth) {
  Claims::check([](Claims &c) {
    c.equal(c.i32(INT32_MAX) + 1, INT32_MIN);
    c.equal(-c.i64(INT64_MIN), INT64_MIN);
    c.equal(c.u(0xFFFF, 16) * c.u(0xFFFF, 16), 1);
    c.equal(c.u(0, 32) - 1, UINT32_MAX);
    c.equal((c.u(-1, 128) + 1) >> 64, 1);
  });
}

TEST(Integers, AreWidenedByTheirSign) {
  Claims::check([](Claims &c) {
    c.equal(c.i32(-1) + c.i64(0), -1);
    c.equal(c.u(-1, 16) + c.u(1, 32), 0x10000);
    c.equal(select(c.i32(1) > 0, c.i32(-2), c.i64(3)), -2);
    c.equal(c.u(0, 128).like(-1) >> 64, 0);
    c.holds((asInt(c.u(0, 128)).like(-1) >> 64) == -1);
    c.equal(int32(c.i64(0x1'8000'0000)), INT32_MIN);
  });
}

TEST(Integers, DivideByAnything) {
  Claims::check([](Claims &c) {
    for (int width : {16, 32, 64, 128}) {
      UInt seven = c.u(7, width), zero = c.u(0, width);
      Int lowest = asInt(c.u(1, width) << (width - 1));
      c.holds(seven / zero == 0 && asInt(seven) / asInt(zero) == 0);
      c.holds(seven % zero == 7 && asInt(seven) % asInt(zero) == 7);
      c.holds(lowest / asInt(~zero) == lowest && lowest % asInt(~zero) == 0);
      c.holds(asInt(seven) / asInt(~zero) == -7 && seven / ~zero == 0);
    }
  });
}

TEST(Integers, ShiftByAnything) {
  Claims::check([](Claims &c) {
    for (int width : {16, 32, 64, 128}) {
      UInt ones = ~c.u(0, width);
      c.holds((ones >> c.u(width - 1, width)) == 1);
      c.holds((ones << c.u(width - 1, width)) == ~(ones >> 1));
      for (UInt far : {c.u(width, width), c.u(width + 1, width), ones}) {
        c.holds((ones << far) == 0 && (ones >> far) == 0);
        c.holds((asInt(ones << 1) >> asInt(far)) == -1);
        c.holds((asInt(ones >> 1) >> asInt(far)) == 0);
      }
    }
  });
}

TEST(Floats, HaveTheUsualOperators) {
  Claims::check([](Claims &c) {
    Float a = c.f32(-1.5), b = c.f32(4), nan = c.f32(NAN);
    c.equal(a + b, 2.5);
    c.equal(a - b, -5.5);
    c.equal(a * b, -6);
    c.equal(a / b, -0.375);
    c.equal(abs(a), 1.5);
    c.equal(-c.f32(0), -0.0);
    c.equal(a / c.f32(0), -INFINITY);
    c.equal(min(a, b), -1.5);
    c.equal(max(a, b), 4);
    c.equal(min(nan, b), 4);
    c.equal(max(a, nan), -1.5);
    c.isNan(max(nan, nan));
    c.holds(nan != a &&
            !(nan == a || nan < a || nan <= a || nan > a || nan >= a));
  });
}

TEST(Floats, AreFusedOnlyByFma) {
  Claims::check([](Claims &c) {
    Float x = c.f32(1 + 0x1p-12), y = c.f32(-1 - 0x1p-11);
    c.equal(x * x + y, 0);
    c.equal(fma(x, x, y), 0x1p-24);
  });
}

TEST(Floats, OfSixteenBitsComputeAsThirtyTwo) {
  Claims::check([](Claims &c) {
    Float half = toFloat(c.f32(2048), F16), brain = toFloat(c.f32(1), BF16);
    c.equal(half + 1, 2049);
    c.equal(half + brain, 2049);
    c.equal(half * half, 0x1p22);
    c.equal(float32(brain) / 3, 1.0F / 3);
  });
}

TEST(Conversions, RoundToEven) {
  Claims::check([](Claims &c) {
    c.equal(toFloat(c.f32(2049), F16), 2048);
    c.equal(toFloat(c.f32(2051), F16), 2052);
    c.equal(toFloat(c.f32(65519), F16), 65504);
    c.equal(toFloat(c.f32(65520), F16), INFINITY);
    c.equal(toFloat(c.f32(0x1.8p-25), F16), 0x1p-24);
    c.equal(toFloat(c.f32(-0x1p-25), F16), -0.0);
    c.equal(toFloat(c.f32(257), BF16), 256);
    c.equal(toFloat(c.f32(259), BF16), 260);
    c.equal(toFloat(c.f32(-0x1.FFp127), BF16), -INFINITY);
    c.equal(toFloat(c.f32(0x1p-133), BF16), 0x1p-133);
    c.equal(toFloat(c.i32(-2051), F16), -2052);
    c.equal(toFloat(c.u(259, 16), BF16), 260);
    c.equal(toFloat(c.u(-1, 64)), 0x1p64);
    c.equal(toFloat(c.i32(1) > 0), 1);
  });
}

TEST(Conversions, ReachSixteenBitsByWayOfThirtyTwo) {
  Claims::check([](Claims &c) {
    c.equal(toFloat(c.f64(2049 + 0x1p-20), F16), 2048);
    c.equal(toFloat(c.i32(0x4040'0001), BF16), 0x1p30);
  });
}

TEST(Conversions, KeepANanWhosePayloadIsCutOff) {
  Claims::check([](Claims &c) {
    for (int64_t bits : {0x7F80'0001, 0x7FFF'FFFF, -1})
      for (ElementType type : {F16, BF16})
        c.isNan(toFloat(floatFromBits(c.u(bits, 32)), type));
  });
}

TEST(Conversions, ToIntClampsAndRoundsTowardZero) {
  Claims::check([](Claims &c) {
    c.equal(toInt(c.f32(2.9), -5, 5), 2);
    c.equal(toInt(c.f32(-2.9), -5, 5), -2);
    c.equal(toInt(c.f32(INFINITY), -5, 5), 5);
    c.equal(toInt(c.f64(-1e300), -5, 5), -5);
    c.equal(toInt(c.f32(NAN), -5, 5), -5);
    c.equal(toInt(toFloat(c.f32(3.5), BF16), 0, 9), 3);
    c.equal(toInt(c.f32(0x1p31), INT32_MIN, INT32_MAX), INT32_MAX);
    c.equal(toInt(c.f32(NAN), INT32_MIN, INT32_MAX), INT32_MIN);
    c.equal(toInt(c.f32(1e9), 0, (1 << 24) + 3), (1 << 24) + 3);
  });
}

TEST(Keys, FollowTheOrderOfScores) {
  Claims::check([](Claims &c) {
    for (ElementType type : {F16, BF16, F32, F64}) {
      auto keyOf = [&](float x, NanOrder nan = NanOrder::High) {
        return key(toFloat(c.f32(x), type), nan);
      };
      EXPECT_EQ(keyOf(0).width(), 8 * byteSize(type));
      constexpr float kRising[] = {-INFINITY, -2, -0x1p-24, 0,
                                   0x1p-24,   1,  INFINITY, NAN};
      for (size_t i = 1; i < std::size(kRising); ++i)
        c.holds(keyOf(kRising[i - 1]) < keyOf(kRising[i]));
      c.holds(keyOf(-0.0) == keyOf(0));
      c.holds(keyOf(-NAN) == keyOf(NAN));
      c.holds(keyOf(NAN, NanOrder::Low) < keyOf(-INFINITY, NanOrder::Low));
      c.holds(keyOf(-NAN, NanOrder::Low) == keyOf(NAN, NanOrder::Low));
    }
  });
}

TEST(Ranks, OrderByKeyAndThenByIndex) {
  Claims::check([](Claims &c) {
    Int low = c.i32(0), high = c.i32(INT32_MAX);
    for (int width : {16, 32, 64}) {
      UInt top = c.u(-1, width);
      c.holds(rank(top, low, Ties::Low) < rank(top, high, Ties::Low));
      c.holds(rank(top, high, Ties::High) < rank(top, low, Ties::High));
      c.holds(rank(top - 1, high, Ties::Low) < rank(top, low, Ties::Low));
      c.holds((rank(top, high, Ties::Low) >> kIndexBits) == top);
    }
  });
}

TEST(Sets, AreMeasuredThroughTheTypedCalls) {
  auto program = [](Matrix<Int> input, Matrix<Int> output) {
    Set<Int> all = input.load(row()).entries, none = all.slice(1, 1);
    auto score = [](Entry<Int> e) { return e.score; };
    auto index = [](Entry<Int> e) { return e.index; };
    auto [power] = loop(
        std::tuple(int32(1)), [&](Int n) { return n < count(all); },
        [](Int n) { return std::tuple(n * 2); });
    Boundary edge =
        search(scan(histogram(all.slice(2, 5), 5, index, score)), 10);
    int column = 0;
    for (Int result :
         {sum(all), minimum(all), maximum(all), sum(none), minimum(none),
          maximum(none), sum(first(all, 2, Ties::High)), power, edge.bin,
          edge.before, edge.inside,
          choose(
              power > 5, [&] { return input.columns(); },
              [&] { return input.rows(); })})
      output.write(column++, result);
  };
  EXPECT_THAT(run({3, -4, 9, 2, 7}, 12, program),
              testing::ElementsAre(17, -4, 9, 0, INT64_MAX, INT64_MIN, 9, 8, 3,
                                   9, 2, 5));
}

TEST(Tables, FindTheLowestIndexOfAValue) {
  auto findIn = [](const Words &elements, int size, const Words &sought) {
    Words input = elements;
    input.insert(input.end(), sought.begin(), sought.end());
    auto program = [&](Matrix<Int> input, Matrix<Int> output) {
      auto read = [&](size_t from, size_t count) {
        return range(count).map(
            [&](auto e) { return int32(input.at(0, e.index + from, 0)); });
      };
      Table<Int> table = tabulate(read(0, elements.size()), size);
      output.store(read(elements.size(), sought.size()).map([&](auto e) {
        return int64(table.find(e.score));
      }));
    };
    return run(input, sought.size(), program, {.threads = 64});
  };
  // An element that the set leaves out is 0.
  EXPECT_EQ(findIn({7, -1, -1, 7, INT32_MIN, -1}, 8, {7, -1, INT32_MIN, 0, 8}),
            (Words{0, 1, 4, 6, -1}));
  EXPECT_EQ(findIn({5}, 1, {5, 0}), (Words{0, -1}));

  // The longest table has more values than its index has buckets.
  Words elements(8192), sought, expected;
  for (int64_t i = 0; i < 8192; ++i)
    elements[i] = i % 5000 * 3;
  for (int64_t value = 0; value < 15'100; value += 7) {
    sought.push_back(value);
    expected.push_back(value % 3 == 0 && value < 15'000 ? value / 3 : -1);
  }
  EXPECT_EQ(findIn(elements, 8192, sought), expected);
}

TEST(Either, RunsOneOfItsCases) {
  auto program = [](Matrix<Int> input, Matrix<Int> output) {
    Set<Int> all = input.load(row()).entries;
    // The arms of the two branches may be given the same shared memory.
    for (int column : {0, 1})
      either(
          input.at(0, column, 0) > 0,
          [&] { output.write(column, maximum(all)); },
          [&] { output.write(column, sum(all)); });
  };
  EXPECT_EQ(run({3, -4, 9}, 2, program, {.threads = 64}), (Words{9, 8}));
  EXPECT_EQ(run({-3, 4, 9}, 2, program, {.threads = 64}), (Words{10, 9}));
}

TEST(Sinks, SortAnEntryThatIsAppendedTwice) {
  auto program = [](Matrix<Int> input, Matrix<Int> output) {
    Set<Int> all = input.load(row()).entries;
    Sink<Int> sink(all, {{output, [](Entry<Int> e) { return e.score; }, -1}});
    sink.sortBy([](Entry<Int> e) { return asUInt(e.score); });
    sink.append(all);
    sink.append(all);
  };
  // These are sorted by counting, in buckets, and in place.
  for (int64_t size : {20, 200, 600}) {
    Words input, expected;
    for (int64_t i = 0; i < size; ++i) {
      input.push_back(i * 7 % size);
      expected.insert(expected.end(), 2, i);
    }
    EXPECT_EQ(run(input, 2 * size, program, {.threads = 64}), expected) << size;
  }
}

TEST(Segments, CombineInOneOrderWhateverComputesThem) {
  constexpr int kSize = 100, kSegments = 7;
  Words input(kSize * kSegments - 9);
  std::iota(input.begin(), input.end(), 1);
  auto fold = [](Matrix<Int> input) {
    auto [all, begin, end] = input.load(row());
    return segments(all, begin, end, kSize, 5,
                    [](Int a, Int b) { return a * 3 - b; });
  };
  auto swept = [&](Matrix<Int> input, Matrix<Int> output) {
    output.store(fold(input));
  };
  // A segment of segments reads each of those on one thread.
  auto read = [&](Matrix<Int> input, Matrix<Int> output) {
    output.store(segments(fold(input), 0, kSegments, 1, 0,
                          [](Int a, Int b) { return a + b; }));
  };
  Words expected = run(input, kSegments, swept);
  EXPECT_NE(expected[0], expected[1]);
  EXPECT_EQ(run(input, kSegments, swept, {.threads = 256}), expected);
  EXPECT_EQ(run(input, kSegments, read), expected);
}

TEST(Segments, OfARangeFoldAlikeInRegisters) {
  constexpr int kSize = 32, kSegments = 4;
  Words input(size_t{kSize} * kSegments);
  std::iota(input.begin(), input.end(), 1);
  auto program = [](Matrix<Int> input, Matrix<Int> output) {
    Set<Int> all = range(kSize * kSegments).map([&](Entry<Int> e) {
      return input.at(row(), e.index, 0);
    });
    output.store(segments(all, 0, kSize * kSegments, kSize, 5,
                          [](Int a, Int b) { return a * 3 - b; }));
  };
  Words expected = run(input, kSegments, program, {.threads = 64});
  EXPECT_NE(expected[0], expected[1]);
  for (int lanes : {2, 4, 8, 16, 32})
    EXPECT_EQ(run(input, kSegments, program,
                  {.threads = lanes, .rowsPerBlock = 32 / lanes}),
              expected)
        << lanes << " lanes";
}

TEST(Best, OfARangeUnderANetwork) {
  auto program = [](Matrix<Int> input, Matrix<Int> output) {
    Set<Int> scores =
        range(6).map([&](Entry<Int> e) { return input.at(row(), e.index, 0); });
    Set<Int> lowest =
        best(scores, 2, [](Entry<Int> e) { return asUInt(e.score); });
    output.write(0, sum(lowest));
  };
  EXPECT_EQ(
      run({50, 7, 30, 2, 40, 60}, 1, program,
          {.threads = 32, .capacity = 2, .method = SelectMethod::Network}),
      Words{9});
}
