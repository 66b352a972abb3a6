// Any program, through the C API on the mock driver.

#include "Bundle.h"
#include "MockTest.h"
#include "Planner.h"

#include <bit>
#include <cmath>
#include <fstream>
#include <future>
#include <set>

using namespace topk;
using namespace topk::test;
using testing::ElementsAre;
using enum ElementType;
using enum Parameter::Role;

/// No kernel runs, so the addresses need only be aligned and far apart.
static topk_argument matrixAt(uintptr_t place, const char *name, topk_type type,
                              int64_t rows, int64_t columns) {
  return topk_matrix_argument(
      name, type,
      topk_dense(reinterpret_cast<void *>(place << 40), rows, columns));
}

static Signature demoSignature() {
  return {"demo",
          {{"scale", F32},
           {"scores", BF16, Input, false, "rows"},
           {"ids", I32, Output, false, "rows", "k"},
           {"best", F32, Output, true, "rows", "k"},
           {"bias", F32, Input, true, 1, 16},
           {"first", I32},
           {"seed", I64},
           {"share", F64}},
          /*defaults=*/{{"c", "f32"}},
          /*estimates=*/true};
}

namespace {

//===----------------------------------------------------------------------===//
// A program that only a bundle knows
//===----------------------------------------------------------------------===//

class Kernels : public MockTest {
protected:
  Runtime load() {
    Runtime runtime = makeRuntime();
    std::string bytes = encodeBundle(bundle);
    runtime.addBundle(bytes.data(), bytes.size());
    return runtime;
  }

  Kernel demo() { return {load(), "demo(a=1, b=yes)"}; }

  topk_argument &named(std::string_view name) {
    return *std::ranges::find(arguments, name, &topk_argument::name);
  }

  Parameter &parameter(std::string_view name) {
    return *std::ranges::find(bundle.tables[0].signature->parameters, name,
                              &Parameter::name);
  }

  /// Expects that the arguments are refused once `change` has been made.
  void expectRefused(const std::string &text,
                     const std::function<void()> &change) {
    std::vector<topk_argument> sound = arguments;
    change();
    EXPECT_THAT([&] { demo().launch(arguments); }, isBadArgument(text));
    EXPECT_EQ(thread.launches, 0);
    arguments = sound;
  }

  /// The first four bytes that a kernel gets for a parameter.
  int32_t passed(const char *name) {
    bundle.kernels[0].arguments = {name};
    demo().launch(arguments);
    return thread.firstWord;
  }

  Bundle bundle{
      .kernels = {{{.code = "code", .threads = 32},
                   CodeFormat::Ptx,
                   90,
                   78,
                   {"scale"}}},
      .tables = {{{"demo", {{"a", "1"}, {"b", "yes"}}},
                  {{.shapes = {{1, 0, 1}, {99, 999, 9}}, .rowsPerBlock = 2}},
                  demoSignature()}}};
  std::vector<topk_argument> arguments = {
      matrixAt(1, "best", TOPK_TYPE_F32, 5, 8),
      matrixAt(2, "bias", TOPK_TYPE_DEFAULT, 1, 16),
      topk_integer_argument("first", -7),
      matrixAt(3, "ids", TOPK_TYPE_I32, 5, 8),
      topk_real_argument("scale", 0.1),
      matrixAt(4, "scores", TOPK_TYPE_BF16, 5, 100),
      topk_integer_argument("seed", INT64_MIN + 3),
      topk_real_argument("share", 1e300)};
};

TEST_F(Kernels, ANameMayHaveAnyOrderAndSpacing) {
  Runtime runtime = load();
  for (const char *name : {"demo(b=yes,a=1)", " demo ( a = 1 ,\n b = yes ) "})
    EXPECT_EQ(Kernel(runtime, name).name(), "demo");
  EXPECT_EQ(parseProgramName("demo"), parseProgramName("demo( )"));
  for (auto [name, text] : {std::pair{"", "a program's name at character 1"},
                            {"demo(", "an option at character 6"},
                            {"demo(a)", "'=' and a value for a"},
                            {"demo(a=)", "a value for a at character 8"},
                            {"demo(a=1 b=2)", "',' or ')' at character 10"},
                            {"demo(a=1,)", "an option"},
                            {"demo(a=1))", "nothing more"},
                            {"demo(a=1, a=1)", "gives a twice"}})
    EXPECT_THAT([&] { Kernel(runtime, name); }, isBadArgument(text));
}

TEST_F(Kernels, AnOptionAtItsDefaultMayBeGivenOrLeftOut) {
  for (bool isBundled : {false, true}) {
    if (isBundled)
      bundle.tables[0].name.options["c"] = "f32";
    Runtime runtime = load();
    for (const char *name : {"demo(a=1, b=yes)", "demo(a=01, b=yes, c=f32)"})
      Kernel(runtime, name).launch(arguments);
    EXPECT_EQ(runtime.counters().bundle_loads, 1U);
    EXPECT_THAT([&] { Kernel(runtime, "demo(a=1, b=yes, c=f16)"); },
                isBadArgument("no program named 'demo'"));
  }
}

TEST_F(Kernels, TheParametersCanBeRead) {
  Kernel kernel = demo();
  std::vector<topk_parameter> parameters = kernel.parameters();
  ASSERT_EQ(parameters.size(), 8U);
  using testing::_;
  using testing::FieldsAre;
  using testing::StrEq;
  auto any = FieldsAre(nullptr, -1);
  EXPECT_THAT(parameters[1],
              FieldsAre(_, StrEq("scores"), TOPK_TYPE_BF16, TOPK_ROLE_INPUT,
                        FieldsAre(StrEq("rows"), -1), any, 0, 0));
  EXPECT_THAT(parameters[4],
              FieldsAre(_, StrEq("bias"), TOPK_TYPE_F32, TOPK_ROLE_INPUT,
                        FieldsAre(nullptr, 1), FieldsAre(nullptr, 16), 1, 0));
  EXPECT_THAT(parameters[6], FieldsAre(_, StrEq("seed"), TOPK_TYPE_I64,
                                       TOPK_ROLE_SCALAR, any, any, 0, 0));
  EXPECT_EQ(parameters[2].role, TOPK_ROLE_OUTPUT);

  topk_parameter unsized{};
  EXPECT_THAT(
      [&] {
        throwIfFailed(topk_kernel_get_parameter(kernel.get(), 0, &unsized));
      },
      isBadArgument("parameter has a size of 0"));
  EXPECT_THAT(
      [&] {
        throwIfFailed(
            topk_kernel_get_parameter(kernel.get(), 8, parameters.data()));
      },
      isBadArgument("index must be below 8"));
}

TEST_F(Kernels, ArgumentsReachTheKernelByName) {
  EXPECT_EQ(passed("scale"), std::bit_cast<int32_t>(0.1F));
  EXPECT_THAT(thread.launch.grid, ElementsAre(3, 1, 1));
  EXPECT_EQ(passed("first"), -7);
  EXPECT_EQ(passed("seed"), 3);
  EXPECT_EQ(passed("share"),
            static_cast<int32_t>(std::bit_cast<int64_t>(1e300)));
  EXPECT_EQ(passed("(rows)"), 5);
  EXPECT_EQ(passed("(capacity)"), INT32_MAX);
  named("scale").real = -HUGE_VAL;
  EXPECT_EQ(passed("scale"), std::bit_cast<int32_t>(-HUGE_VALF));
}

TEST_F(Kernels, EachParameterNeedsOneArgument) {
  expectRefused("share is missing: demo takes scale, scores, ids,",
                [&] { arguments.pop_back(); });
  expectRefused("scale is missing", [&] { arguments.clear(); });
  expectRefused("sead is no parameter", [&] { named("seed").name = "sead"; });
  expectRefused("seed is given twice", [&] { named("share").name = "seed"; });
  expectRefused("no name at index 2", [&] { arguments[2].name = nullptr; });
  EXPECT_EQ(topk_kernel_launch(demo().get(), nullptr, 1, nullptr),
            TOPK_ERROR_BAD_ARGUMENT);
}

TEST_F(Kernels, AnArgumentMustBeOfItsParametersKind) {
  expectRefused("scores must be of bf16, but is of f16",
                [&] { named("scores").type = TOPK_TYPE_F16; });
  expectRefused("scores must be of bf16, but is of f32",
                [&] { named("scores").type = TOPK_TYPE_DEFAULT; });
  expectRefused("ids has the type 4294967301, which is no topk_type",
                [&] { named("ids").type += int64_t{1} << 32; });
  expectRefused("ids is a matrix", [&] { named("ids").integer = 1; });
  expectRefused("scale is a scalar of f32, so it must set only `real`",
                [&] { named("scale") = topk_integer_argument("scale", 2); });
  expectRefused("first is a scalar of i32, so it must set only `integer`",
                [&] { named("first") = topk_real_argument("first", 2); });
  expectRefused("seed is a scalar", [&] {
    named("seed") = matrixAt(5, "seed", TOPK_TYPE_I64, 5, 1);
  });
  expectRefused("first is 2147483648, which does not fit i32",
                [&] { named("first").integer = int64_t{1} << 31; });
  expectRefused("scale is too large for f32",
                [&] { named("scale").real = -1e39; });
}

TEST_F(Kernels, ExtentsMustAgree) {
  expectRefused("bias has 15 columns, but must have 16",
                [&] { named("bias").matrix.columns = 15; });
  expectRefused("ids has 4 rows, but must have 5 to match the rows of scores",
                [&] { named("ids").matrix.rows = 4; });
  expectRefused(
      "best has 7 columns, but must have 8 to match the columns of ids",
      [&] { named("best").matrix.columns = 7; });
  expectRefused("k (the columns of ids) must be at least 1",
                [&] { named("ids").matrix.columns = 0; });
  expectRefused("scores has a negative extent",
                [&] { named("scores").matrix.columns = -1; });
  expectRefused("each extent must be from 0 to 2^31 - 1",
                [&] { named("scores").matrix.columns = int64_t{1} << 32; });
}

TEST_F(Kernels, AnExtentMayBeAFormula) {
  parameter("ids").columns = "k * 3 + 2";
  parameter("best").rows = ">= rows";
  parameter("bias").columns = "<= k + 14";
  named("best").matrix = matrixAt(1, "", TOPK_TYPE_F32, 6, 2).matrix;
  expectRefused("ids has 7 columns, but must have k * 3 + 2 for a whole k",
                [&] { named("ids").matrix.columns = 7; });
  expectRefused("best has 1 columns, but must have 2 to match",
                [&] { named("best").matrix.columns = 1; });
  expectRefused("best has 4 rows, but must have at least 5",
                [&] { named("best").matrix.rows = 4; });
  expectRefused("bias has 17 columns, but must have at most 16",
                [&] { named("bias").matrix.columns = 17; });

  // The rule is for the k, and not for the 8 columns that give it.
  bundle.tables[0].rules[0].shapes.most.k = 2;
  Kernel kernel = demo();
  kernel.launch(arguments);
  EXPECT_EQ(thread.launched->code, "code");
}

TEST_F(Kernels, AnOptionalMatrixMayBeLeftOut) {
  parameter("best").optional = true;
  EXPECT_EQ(demo().parameters()[3].optional, 1);
  expectRefused("best has 7 columns, but must have 8",
                [&] { named("best").matrix.columns = 7; });
  expectRefused("best is a null pointer",
                [&] { named("best").matrix.data = nullptr; });

  named("best").matrix.data = reinterpret_cast<void *>(4096);
  EXPECT_EQ(passed("best"), 4096);
  std::erase_if(arguments, [](const topk_argument &argument) {
    return argument.name == std::string_view("best");
  });
  EXPECT_EQ(passed("best"), 0);
}

TEST_F(Kernels, LayoutsAreChecked) {
  expectRefused("scores is a null pointer",
                [&] { named("scores").matrix.data = nullptr; });
  expectRefused("ids is not aligned", [&] {
    named("ids").matrix.data = reinterpret_cast<void *>(4098);
  });
  expectRefused("scores must have a column stride of 1",
                [&] { named("scores").matrix.column_stride = 2; });
  expectRefused("ids overlaps scores", [&] {
    named("ids").matrix.data = named("scores").matrix.data;
  });
  expectRefused("best overlaps ids",
                [&] { named("best").matrix.data = named("ids").matrix.data; });
  expectRefused("bias overlaps best",
                [&] { named("bias").matrix.data = named("best").matrix.data; });
  expectRefused("best has columns that overlap",
                [&] { named("best").matrix.column_stride = 0; });
  expectRefused("best has rows that overlap",
                [&] { named("best").matrix.column_stride = 2; });

  // Inputs may share memory, and a strided output may be a transpose.
  named("bias").matrix.data = named("scores").matrix.data;
  named("best").matrix.row_stride = 1;
  expectRefused("best has rows that overlap",
                [&] { named("best").matrix.column_stride = 4; });
  named("best").matrix.column_stride = 5;
  demo().launch(arguments);
  EXPECT_EQ(thread.launches, 1);
}

TEST_F(Kernels, NoRowsLaunchNothing) {
  for (const char *name : {"scores", "ids", "best"})
    named(name).matrix = topk_dense(nullptr, 0, 8);
  demo().launch(arguments);
  EXPECT_EQ(thread.launches, 0);
}

TEST_F(Kernels, APreparedLaunchOnlyEnqueues) {
  MockContext context{7};
  thread.contexts = {&context};
  Runtime runtime = load();
  Kernel kernel(runtime, "demo(a=1, b=yes)");
  kernel.prepare({0, 0, 99, 0, 999, 0, 9});
  runtime.freeze();
  thread = {.contexts = {&context}};
  kernel.launch(arguments);
  EXPECT_EQ(thread.allocations, 0);
  EXPECT_EQ(thread.pushes + thread.waits, 0);
  EXPECT_THAT(runtime.counters(),
              testing::FieldsAre(testing::_, 0, 0, 0, 1, 1));

  named("scores").matrix = matrixAt(4, "", TOPK_TYPE_BF16, 5, 1000).matrix;
  EXPECT_THAT([&] { kernel.launch(arguments); },
              givesStatus(TOPK_ERROR_NOT_PREPARED,
                          "demo(a=1, b=yes) for rows 5, columns 1000, k 8"));
  EXPECT_THAT(
      [&] { Kernel(runtime, "demo(a=2)"); },
      givesStatus(TOPK_ERROR_NOT_PREPARED,
                  "the bundles lack demo(a=2); they hold:\n  demo(a=1"));
}

TEST_F(Kernels, BoundsOnAFixedOrAbsentExtentAreIgnored) {
  bundle.tables[0].signature->parameters = {
      {"scale", F32}, {"scores", BF16, Input, false, "rows", 256}};
  auto &[least, most] = bundle.tables[0].rules[0].shapes;
  least.k = most.k = 0;
  Runtime runtime = load();
  Kernel(runtime, "demo(a=1, b=yes)")
      .prepare({.max_rows = 9, .max_columns = 5000});
  EXPECT_EQ(runtime.counters().bundle_loads, 1U);
}

TEST_F(Kernels, TheDebugSwitchNamesTheProgram) {
  Runtime runtime = makeRuntime({.debug_sync = TOPK_SWITCH_ON});
  std::string bytes = encodeBundle(bundle);
  runtime.addBundle(bytes.data(), bytes.size());
  constexpr int kIllegalAddress = 700;
  mock.fault = kIllegalAddress;
  EXPECT_THAT(
      [&] { Kernel(runtime, "demo(a=1, b=yes)").launch(arguments); },
      givesStatus(TOPK_ERROR_KERNEL_FAULT, "launch of demo(a=1, b=yes)"));
}

TEST_F(Kernels, ASavedProgramIsKnownByItsWholeText) {
  // It must not pass for the selection of that name either.
  bundle.tables[0].signature->name = "select";
  bundle.tables[0].name = nameOf(SavedProgram{"some text"}, "select");
  Runtime runtime = load();
  Kernel::load(runtime, "some text").launch(arguments);
  EXPECT_EQ(thread.launched->code, "code");
  runtime.freeze();
  EXPECT_THAT(
      [&] { Kernel::load(runtime, "some text "); },
      givesStatus(TOPK_ERROR_NOT_PREPARED, "the saved program select for"));
  EXPECT_THAT([&] { Selection(runtime).launch(argsFor()); },
              givesStatus(TOPK_ERROR_NOT_PREPARED, "select()"));
  EXPECT_THAT([&] { Kernel::load(runtime, "\x93NUMPY"); },
              isBadArgument("must be UTF-8 text"));
}

TEST_F(Kernels, HowAnEditorSavedAProgramDoesNotMatter) {
  constexpr std::array kTexts = {"one\ntwo\n", "one\ntwo", "one\ntwo\n\n",
                                 "\xEF\xBB\xBFone\r\ntwo\r\n"};
  for (const char *bundled : kTexts) {
    bundle.tables[0].name = {"demo", {{kTextOption, bundled}}};
    for (const char *loaded : kTexts) {
      Kernel kernel = Kernel::load(load(), loaded);
      kernel.launch(arguments);
      EXPECT_EQ(thread.launched->code, "code");
    }
  }
}

TEST_F(Kernels, WhereAProgramsLinesLieDoesNotMatter) {
  constexpr std::array kTexts = {"op\n", "op loc(\"a.cpp\":1:2)\n",
                                 R"(op loc("b \"c\\":30:0))"};
  for (const char *bundled : kTexts) {
    // Release 0.1 kept the lines in a bundle.
    bundle.tables[0].name = {"demo", {{kTextOption, bundled}}};
    Runtime runtime = load();
    for (const char *loaded : kTexts) {
      Kernel::load(runtime, loaded).launch(arguments);
      EXPECT_EQ(thread.launched->code, "code");
    }
    runtime.freeze();
    for (const char *other :
         {"op loc(\"a\nop\":1:2)", "op loc(\"a\":1 op)", "op loc(\"a\\"})
      EXPECT_THAT([&] { Kernel::load(runtime, other); },
                  givesStatus(TOPK_ERROR_NOT_PREPARED, "the saved program"));
  }
}

TEST_F(Kernels, ASignatureThatNoLaunchFitsIsRefused) {
  auto &parameters = bundle.tables[0].signature->parameters;
  auto expectDamaged = [&](const char *text) {
    EXPECT_THAT([&] { load(); }, givesStatus(TOPK_ERROR_BAD_BUNDLE, text));
  };
  parameters[0].type = F16;
  expectDamaged("takes scale as a scalar of f16");
  parameters[0] = parameters[1];
  expectDamaged("two parameters named scores");
  parameters.resize(31);
  expectDamaged("more than 30 parameters");
  parameters = {{"scale"}};
  expectDamaged("takes no matrix");
  parameters = {{"scores", F32, Input, false, -1}};
  expectDamaged("rows must be from 0");
  parameters = {{"scores", F32, Input, false, "rows - 1"}};
  expectDamaged("gives scores an extent that is no formula");
  parameters = {{"scores", F32, Input, false, ">= n", "n"}};
  expectDamaged("bounds scores by n, which no earlier extent gives");
  parameters = {{.name = "scores", .role = Input, .optional = true}};
  expectDamaged("makes its first matrix optional");
  parameters = {{"scores", static_cast<ElementType>(99), Input}};
  expectDamaged("the type '99', which needs a newer topk");
}

//===----------------------------------------------------------------------===//
// Programs from the compiler and the cache
//===----------------------------------------------------------------------===//

/// A row needs 8 KB of shared memory, whatever the capacities are.
constexpr const char *kBinned = R"(module attributes {topk.format = 1 : i32} {
  topk.kernel @binned(%in: !topk.matrix<i32> as "in"["rows", ?],
                      %out: !topk.matrix<i32> as "out"["rows", "k"]) {
    %row = topk.row
    %zero = arith.constant 0 : i64
    %many = arith.constant 1000000 : i64
    %set, %begin, %end = topk.load %in[%row][%zero to %many] : !topk.matrix<i32>
    %bins = topk.histogram %set : !topk.set<i32> -> !topk.bins<1024 x i64>
        (%x: i32, %i: i32) { topk.yield %x, %many : i32, i64 }
    %sums = topk.scan %bins : !topk.bins<1024 x i64>
    %bin, %before, %inside = topk.search %sums for %many : !topk.sums<1024 x i64>
    topk.write %bin to %out[%begin] : !topk.matrix<i32>
  }
})";

class Compiled : public MockTest {
protected:
  Runtime cached() { return makeRuntime({.cache_dir = cache.path.c_str()}); }

  static void launch(const Runtime &runtime, int64_t rows = 10000) {
    Kernel::load(runtime, kBinned)
        .launch({matrixAt(1, "in", TOPK_TYPE_I32, rows, 256),
                 matrixAt(2, "out", TOPK_TYPE_I32, rows, 8)});
  }

  /// Launches in a new runtime, and returns its compiles, hits and errors.
  std::array<uint64_t, 3> launchAnew() {
    Runtime runtime = cached();
    launch(runtime);
    topk_counters counters = runtime.counters();
    return {counters.compiles, counters.cache_hits, counters.cache_errors};
  }

  std::string signatureEntry() const {
    for (const auto &file : std::filesystem::directory_iterator(cache.path))
      if (readBundleFile(file.path()).kernels.empty())
        return file.path();
    return "";
  }

  TemporaryFolder cache;
};

TEST_F(Compiled, AFaultInTheSourceIsABadArgument) {
  Runtime runtime = cached();
  EXPECT_THAT([&] { Kernel(runtime, "sort()"); },
              isBadArgument("no program named 'sort'"));
  for (const char *text : {"", "module {", "a shopping list"})
    EXPECT_THAT([&] { Kernel::load(runtime, text); },
                isBadArgument("saved program"));
  EXPECT_TRUE(std::filesystem::is_empty(cache.path));
}

TEST_F(Compiled, NamesThatMeanTheSameShareAKernel) {
  Runtime runtime = makeRuntime({.cache_bytes = -1});
  for (const char *name : {"merge()", "merge(values=f32, smallest=no)"})
    Kernel(runtime, name).prepare({0, 2, 2, 100, 100, 8, 8});
  EXPECT_EQ(runtime.counters().compiles, 1U);
}

TEST_F(Compiled, SelectIsAProgramLikeAnyOther) {
  Runtime runtime = cached();
  runtime.addBundleFile(TOPK_TEST_INPUTS "/version1-short.bundle");
  Selection(runtime, {.order = TOPK_ORDER_VALUE, .windows = 1, .values = 1})
      .launch(argsFor(7, 200, 8));
  Kernel(runtime, "select(values=yes, windows=yes, order=value, next_n=1)")
      .launch({matrixAt(1, "scores", TOPK_TYPE_F32, 7, 200),
               matrixAt(2, "indices", TOPK_TYPE_I32, 7, 8),
               topk_integer_argument("pad_index", -1)});
  EXPECT_EQ(thread.launches, 2);
  EXPECT_EQ(runtime.counters().bundle_loads, 1U);
  EXPECT_EQ(runtime.counters().compiles, 0U);
  EXPECT_THAT([&] { Kernel(runtime, "select(sorted=yes)"); },
              isBadArgument("the option sorted is unknown"));
}

TEST_F(Compiled, TheCacheKeepsTheSignature) {
  EXPECT_THAT(launchAnew(), ElementsAre(1, 0, 0));
  EXPECT_THAT(launchAnew(), ElementsAre(0, 1, 0));

  // Only the entry can be the source of this name.
  std::string path = signatureEntry();
  Bundle entry = readBundleFile(path);
  entry.tables[0].signature->name = "from_the_cache";
  std::ofstream(path, std::ios::binary) << encodeBundle(entry);
  EXPECT_EQ(Kernel::load(cached(), kBinned).name(), "from_the_cache");

  std::filesystem::resize_file(path, 40);
  EXPECT_THAT(launchAnew(), ElementsAre(0, 1, 1));
  EXPECT_THAT(launchAnew(), ElementsAre(0, 1, 0));
}

TEST_F(Compiled, AFrozenRuntimeKeepsWhatItHasLoaded) {
  Runtime runtime = cached();
  launch(runtime);
  runtime.freeze();
  launch(runtime);
  EXPECT_EQ(thread.launches, 2);
}

TEST_F(Compiled, RowsThatCannotShareABlockGetOneEach) {
  launch(cached());
  ASSERT_LT(thread.launch.grid[0], 10000U) << "the rows should share blocks";
  mock.limits.target.sharedBytes = 20000;
  for (uint64_t compiles : {1, 0}) {
    EXPECT_EQ(launchAnew()[0], compiles);
    EXPECT_EQ(thread.launch.grid[0], 10000U);
  }
  mock.limits.target.sharedBytes = 4000;
  EXPECT_THAT([&] { launchAnew(); },
              givesStatus(TOPK_ERROR_COMPILATION, "shared memory"));
}

TEST_F(Compiled, ABundlesOrderOfParametersNeverReachesAnotherKernel) {
  launchAnew();
  Signature signature = describeProgram(SavedProgram{kBinned});
  std::ranges::reverse(signature.parameters);
  std::string bytes = encodeBundle(
      {.tables = {{nameOf(SavedProgram{kBinned}, "binned"), {}, signature}}});
  Runtime runtime = cached();
  runtime.addBundle(bytes.data(), bytes.size());
  EXPECT_THAT([&] { launch(runtime); },
              givesStatus(TOPK_ERROR_BAD_BUNDLE, "differ on the parameters"));
}

class KernelThreads : public Compiled {};

TEST_F(KernelThreads, LoadsAndLaunchesMayRace) {
  Runtime runtime = cached();
  std::array<std::future<void>, 4> threads;
  for (std::future<void> &other : threads)
    other = std::async(std::launch::async, [&] { launch(runtime); });
  for (std::future<void> &other : threads)
    other.get();
  EXPECT_EQ(runtime.counters().compiles, 1U);
  EXPECT_EQ(runtime.counters().launches, threads.size());
}

//===----------------------------------------------------------------------===//
// The planner
//===----------------------------------------------------------------------===//

static DeviceLimits usualLimits() {
  return typicalLimits(*findArchitecture(90));
}

TEST(Planning, ARangeHasOnePlanForEachShape) {
  Signature signature = demoSignature();
  std::vector<PlannedRange> ranges =
      planKernelRange(signature, {{1, 0, 1}, {300, 200000, 64}}, usualLimits());
  for (int32_t rows : {1, 7, 133, 300})
    for (int32_t columns : {0, 100, 4097, 200000})
      for (int32_t k : {1, 9, 64}) {
        std::vector<Plan> plans;
        for (const auto &[shapes, plan] : ranges)
          if (shapes.contains({rows, columns, k}))
            plans.push_back(plan);
        EXPECT_THAT(plans, ElementsAre(planKernel(signature, {rows, columns, k},
                                                  usualLimits())));
      }
}

TEST(Planning, AShortRowFitsItsBuffer) {
  Signature signature = demoSignature();
  for (bool estimates : {false, true})
    for (int32_t rows : {1, 100000}) {
      signature.estimates = estimates;
      EXPECT_GE(planKernel(signature, {rows, 256, 8}, usualLimits())
                    .schedule.capacity,
                256);
    }
}

TEST(Planning, AServingEngineNeedsFewKernels) {
  std::set<Schedule> schedules;
  for (const auto &[shapes, plan] :
       planKernelRange(demoSignature(), {{1, 151936, 1}, {1024, 151936, 64}},
                       usualLimits()))
    schedules.insert(plan.schedule);
  EXPECT_LE(schedules.size(), 8U);
}

} // namespace
