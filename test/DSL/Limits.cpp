// Programs past a limit are refused at once, and those below it take time and
// memory in proportion to their size.

#include "Support/Errors.h"
#include "topk/Compiler/Compiler.h"
#include "topk/DSL/DSL.h"

#include <ctime>
#include <sys/resource.h>

using namespace topk;
using namespace topk::dsl;
using enum ElementType;
using testing::HasSubstr;

namespace {
/// What the programs below are made of.
struct LimitKit {
  Matrix<Float> input{"input", F32};
  Matrix<Int> output{"output", I32}, list{"list", I32};
  Int n = argument<Int>("n", I32);
  Set<Float> all = input.load(row()).entries;

  static Int indexOf(Entry<Float> e) { return e.index; }
  static Float larger(Float a, Float b) { return max(a, b); }
  static Set<Float> above(Set<Float> set, int bar) {
    return set.filter([&](Entry<Float> e) { return e.score > bar; });
  }
};

/// Programs of one form, and of any size.
struct Family {
  const char *name;
  int size;
  void (*record)(const LimitKit &, int size);
};
} // namespace

static Program withKit(const std::function<void(const LimitKit &)> &body) {
  return {"test", [=] { body(LimitKit()); }};
}

/// Runs the checks in a process that is killed past 1 GiB or 60 s.
static void runCapped(const std::function<void()> &checks) {
  // A fresh process has none of the memory that earlier tests have taken.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto child = [&] {
    for (auto [resource, most] :
         {std::pair(RLIMIT_DATA, 1UL << 30), std::pair(RLIMIT_CPU, 60UL)}) {
      rlimit limit{most, most};
      ASSERT_EQ(setrlimit(resource, &limit), 0);
    }
    checks();
    const testing::TestResult &result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i)
      std::cerr << result.GetTestPartResult(i);
    std::_Exit(result.Failed());
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

//===----------------------------------------------------------------------===//
// Refusals
//===----------------------------------------------------------------------===//

static void expectRefusal(const std::function<void(const LimitKit &)> &body,
                          const std::string &rule,
                          SourceLocation here = SourceLocation::current()) {
  std::string line =
      std::string(here.file_name()) + ":" + std::to_string(here.line()) + ":";
  EXPECT_THAT([&] { save(withKit(body)); },
              testing::ThrowsMessage<Error>(
                  testing::AllOf(testing::StartsWith(line), HasSubstr(rule))));
}

// All of a macro's arguments count as being on one line.
#define EXPECT_REFUSAL(rule, ...)                                              \
  expectRefusal([&](const LimitKit &k) { __VA_ARGS__; }, rule)

TEST(Limits, StopAProgramThatNeverEnds) {
  runCapped([] {
    EXPECT_REFUSAL("at most 100000 operations", for (Int x = k.n;;) x = x * x);
    EXPECT_REFUSAL("at most 30 arguments", for (;;) argument<Int>("a", I32));
    EXPECT_REFUSAL("expanded size is at most 1000000", for (;;) count(k.all));
    EXPECT_REFUSAL("in at most 4096 steps",
                   for (Set<Float> set = k.all;;) set = set.slice(k.n, k.n));
    EXPECT_REFUSAL("expanded size",
                   for (Set<Float> set = k.all;;) count(
                       set = segments(set, 0, k.n, 2, 0, LimitKit::larger)));
    EXPECT_REFUSAL(
        "nests at most 64 branches and loops",
        std::function<void()> nest = [&] { when(k.n > 0, nest); };
        nest());
  });
}

TEST(Limits, CountAFunctionOnceForEachConsumer) {
  auto chain = [](const LimitKit &k, int consumers) {
    Set<Float> set = k.all;
    for (int i = 0; i < 1000; ++i)
      set = LimitKit::above(set, i);
    while (--consumers > 0)
      count(set);
    return set;
  };
  EXPECT_NO_THROW(
      save(withKit([&](const LimitKit &k) { count(chain(k, 30)); })));
  EXPECT_REFUSAL("expanded size", count(chain(k, 31)));
}

/// The text of a program with the given body, in which `%t` is true.
static std::string textOf(const std::string &body) {
  return "module attributes {topk.format = 1 : i32} {\n"
         "topk.kernel @f(%m: !topk.matrix<i32> as \"m\") {\n"
         "%t = arith.constant true\n" +
         body + "}}";
}

static std::string repeat(const std::string &text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i)
    result += text;
  return result;
}

static void expectLimit(int most, const std::function<std::string(int)> &bodyOf,
                        const std::string &error) {
  EXPECT_NO_THROW(describeSaved({textOf(bodyOf(most))})) << error;
  EXPECT_THAT([&] { describeSaved({textOf(bodyOf(most + 1))}); },
              test::failsWith(ErrorKind::Compilation, error));
}

TEST(Limits, HoldForSavedTextToo) {
  runCapped([] {
    expectLimit(
        100'000, [](int n) { return repeat("arith.constant true\n", n - 1); },
        "program:100003:1: error: a program has at most 100000 operations");
    expectLimit(
        64, [](int n) { return repeat("scf.if %t {\n", n) + repeat("}", n); },
        "program:68:1: error: a program nests at most 64 branches and loops");
    expectLimit(
        256,
        [](int n) {
          std::string types = repeat("i1, ", n - 1) + "i1";
          std::string branch =
              "{ scf.yield " + repeat("%t, ", n - 1) + "%t : " + types + " }";
          return "scf.if %t -> (" + types + ") " + branch + " else " + branch;
        },
        "program:4:1: error: a branch or a loop carries at most 256 values");
    expectLimit(
        32 << 20, [](int n) { return std::string(n - textOf("").size(), ' '); },
        "a saved program has at most 33554432 bytes");
  });
}

//===----------------------------------------------------------------------===//
// Growth
//===----------------------------------------------------------------------===//

static void adjacentCounts(const LimitKit &k, int size) {
  std::vector<Int> counts;
  counts.reserve(size);
  for (int i = 0; i < size; ++i)
    counts.push_back(count(LimitKit::above(k.all, i)));
  for (int i = 0; i < size; ++i)
    k.output.write(i, counts[i]);
}

static void nestedLoops(const LimitKit &k, int size) {
  if (size == 0)
    return;
  loop(
      std::tuple(k.n), [&](Int i) { return i < size; },
      [&](Int i) {
        k.output.write(i, count(LimitKit::above(k.all, size)));
        nestedLoops(k, size - 1);
        return std::tuple(i + 1);
      });
}

static void oneExpression(const LimitKit &k, int size) {
  Int x = k.n;
  for (int i = 0; i < size; ++i)
    x = (x * k.n) ^ (x + i);
  k.output.write(0, x);
}

constexpr Family kFamilies[] = {
    {"adjacent counts", 50, adjacentCounts},
    {"one expression", 1500, oneExpression},
    {"nested loops", 8, nestedLoops},
    {"appends", 15,
     [](const LimitKit &k, int size) {
       Sink<Float> sink(k.all, {{k.list, LimitKit::indexOf, -1}});
       for (int i = 0; i < size; ++i)
         sink.append(LimitKit::above(k.all, i));
     }},
    {"branches", 300,
     [](const LimitKit &k, int size) {
       for (int i = 0; i < size; ++i)
         when(k.n > i, [&] { k.output.write(i, k.n); });
     }},
    {"one function of an entry", 400,
     [](const LimitKit &k, int size) {
       auto keep = [&](Entry<Float> e) {
         Float x = e.score;
         for (int i = 0; i < size; ++i)
           x = x * e.score + i;
         return x > 0;
       };
       k.output.write(0, count(k.all.filter(keep)));
     }},
    {"a chain of filters", 200,
     [](const LimitKit &k, int size) {
       Set<Float> set = k.all;
       for (int i = 0; i < size; ++i)
         set = LimitKit::above(set, i);
       k.output.write(0, count(set));
     }},
};

/// Eight times the program takes 8 times as long to compile if time is linear,
/// and 64 times if it is quadratic.
static void expectLinear(const Family &family, const CompileOptions &options) {
  auto timeToCompile = [&](int size) {
    // This is processor time, which other processes do not add to.
    std::clock_t start = std::clock();
    compile(withKit([&](const LimitKit &k) { family.record(k, size); }),
            options);
    return std::clock() - start;
  };
  std::clock_t small = timeToCompile(family.size);
  EXPECT_LT(timeToCompile(8 * family.size), 24 * small) << family.name;
}

TEST(Growth, IsLinearInThePasses) {
  runCapped([] {
    for (const Family &family : kFamilies)
      expectLinear(family, {.stage = Stage::Nvvm});
  });
}

TEST(Growth, IsLinearInTheBackEnd) {
  runCapped([] {
    // The counts' arrays would not fit this GPU unless they shared their bytes.
    CompileOptions options{.target = {.sm = 86, .sharedBytes = 101376},
                           .schedule = {.threads = 1024}};
    expectLinear({"adjacent counts", 125, adjacentCounts}, options);
    expectLinear({"one expression", 2500, oneExpression}, options);
  });
}
