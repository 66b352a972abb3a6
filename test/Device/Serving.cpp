// Results through the C API, from the compiler, the disk cache and bundles.

#include "Bundle.h"
#include "DeviceBuffer.h"
#include "KernelFamily.h"
#include "ServingTest.h"
#include "Support/TemporaryFolder.h"

#include <cstring>
#include <fstream>

using namespace topk;
using namespace topk::test;

namespace {

class Serving : public ServingTest {
protected:
  template <typename T>
  DeviceBuffer upload(const std::vector<T> &values) {
    return {*device, std::as_bytes(std::span(values))};
  }

  std::vector<int32_t> download(const DeviceBuffer &buffer) {
    device->synchronize(nullptr);
    std::vector<std::byte> bytes = buffer.download();
    std::vector<int32_t> values(bytes.size() / sizeof(int32_t));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  /// Runs list_high.mlir on rows that are high at their own number, and at the
  /// end.
  void expectListed(const Runtime &runtime, int32_t rows, int32_t width) {
    std::vector<float> scores(rows * width);
    std::vector<int32_t> expected;
    for (int32_t row = 0; row < rows; ++row) {
      scores[row * width + row] = scores[row * width + width - 1] = 2;
      expected.insert(expected.end(), {row, width - 1, -1});
    }
    DeviceBuffer input = upload(scores);
    DeviceBuffer columns = upload(std::vector(rows * 3, -9));
    DeviceBuffer counts = upload(std::vector(rows, -9));
    std::ifstream file(TOPK_TEST_INPUTS "/list_high.mlir");
    Kernel::load(runtime, {std::istreambuf_iterator(file), {}})
        .launch({topk_matrix_argument("scores", TOPK_TYPE_F32,
                                      topk_dense(input.data(), rows, width)),
                 topk_real_argument("bar", 1.5),
                 topk_matrix_argument("counts", TOPK_TYPE_I32,
                                      topk_dense(counts.data(), rows, 1)),
                 topk_matrix_argument("columns", TOPK_TYPE_I32,
                                      topk_dense(columns.data(), rows, 3))});
    EXPECT_EQ(download(columns), expected) << rows << " x " << width;
    EXPECT_EQ(download(counts), std::vector(rows, 2));
  }
};

TEST_P(Serving, TheDefaultsAreTheContracts) {
  Row row = nans(kF32, 3, random);
  row.resize(100, encodeScore(kF32, 1));
  row.back() = encodeScore(kF32, 2);
  Trial trial(*device, {.k = 8, .rows = {row}, .optionalOutputs = false});
  EXPECT_TRUE(run(Selection(makeRuntime()), trial));
}

TEST_P(Serving, EveryOptionReachesTheKernel) {
  // Each option changes what these rows give.
  constexpr ElementType kType = ElementType::BF16;
  Row row = constant(kType, 100, 1);
  row[40] = nans(kType, 1, random).front();
  row[50] = encodeScore(kType, -1);
  Trial trial(*device, {.options = {.scoreType = kType,
                                    .boundType = ElementType::I64,
                                    .indexType = ElementType::I64,
                                    .largest = false,
                                    .nan = NanOrder::Low,
                                    .ties = Ties::High,
                                    .order = Order::Index,
                                    .limitsAreEnds = true,
                                    .relativeIndices = true,
                                    .stridedColumns = true,
                                    .kthScore = true},
                        .k = 8,
                        .rows = {row},
                        .starts = {10, 20},
                        .limits = {70, 23},
                        .scoreLayout = {.rowStride = 300, .columnStride = 2},
                        .padIndex = 0});
  Selection selection(makeRuntime(), {.score_type = TOPK_TYPE_BF16,
                                      .bound_type = TOPK_TYPE_I64,
                                      .index_type = TOPK_TYPE_I64,
                                      .order = TOPK_ORDER_INDEX,
                                      .smallest = 1,
                                      .nan_low = 1,
                                      .ties_high = 1,
                                      .limits_are_ends = 1,
                                      .relative_indices = 1,
                                      .strided_columns = 1,
                                      .windows = 1,
                                      .values = 1,
                                      .reports = 1,
                                      .kth_score = 1});
  EXPECT_TRUE(run(selection, trial));
}

TEST_P(Serving, EveryStepOfAnIndexMapReachesTheKernel) {
  using enum topk::Integers;
  Trial trial(*device, {.options = {.nextN = 2,
                                    .divisor = 3,
                                    .ks = I32,
                                    .offsets = I64,
                                    .table = I32,
                                    .tableRows = I64,
                                    .tableStarts = I32,
                                    .tails = I64,
                                    .tableRowsAreBounds = true,
                                    .pageSize = 64,
                                    .poolSize = 2,
                                    .rawIndices = true},
                        .k = 8,
                        .rows = {ramp(kF32, 100)},
                        .limits = {240},
                        .ks = {8, 3},
                        .offsets = {5, 7},
                        .tableStarts = {1, 0},
                        .tails = {1, 2},
                        .tableRows = {0, 0, 2},
                        .table = {{9, 8, 7, 6}, {2, 3, 4, 5}},
                        .optionalOutputs = false});
  Selection selection(makeRuntime(), {.windows = 1,
                                      .raw_indices = 1,
                                      .table_rows_are_bounds = 1,
                                      .next_n = 2,
                                      .divisor = 3,
                                      .page_size = 64,
                                      .pool_size = 2,
                                      .ks_type = TOPK_TYPE_I32,
                                      .offsets_type = TOPK_TYPE_I64,
                                      .table_type = TOPK_TYPE_I32,
                                      .table_rows_type = TOPK_TYPE_I64,
                                      .table_starts_type = TOPK_TYPE_I32,
                                      .tails_type = TOPK_TYPE_I64});
  EXPECT_TRUE(run(selection, trial));
}

TEST_P(Serving, ACachedKernelGivesTheSameResult) {
  TemporaryFolder cache;
  Trial trial(*device, {.k = 50,
                        .rows = {normal(kF32, 150000, random)},
                        .optionalOutputs = false});
  for (bool cached : {false, true}) {
    Runtime runtime = makeRuntime({.cache_dir = cache.path.c_str()});
    EXPECT_TRUE(run(Selection(runtime), trial));
    EXPECT_EQ(runtime.counters().compiles, !cached);
    EXPECT_EQ(runtime.counters().cache_hits, cached);
  }
}

// The files were written once, and must never be written again.
TEST_P(Serving, BundlesOfVersion1StillRun) {
  if (device->limits().target.sm < 90)
    GTEST_SKIP() << "the bundles are for sm_90";
  Runtime runtime = makeRuntime();
  runtime.addBundleFile(TOPK_TEST_INPUTS "/version1-short.bundle");
  runtime.addBundleFile(TOPK_TEST_INPUTS "/version1-long.bundle");
  Selection selection(runtime,
                      {.order = TOPK_ORDER_VALUE, .windows = 1, .values = 1});
  for (auto [rows, columns, k] : {Shape{7, 200, 8}, Shape{2, 256, 1},
                                  Shape{8, 300, 5}, Shape{2, 100000, 8}}) {
    Trial trial(*device, {.options = {.order = Order::Value, .reports = false},
                          .k = k,
                          .rows = {normal(kF32, columns, random)},
                          .starts = {3, 100},
                          .limits = {columns - 9, 4},
                          .batch = rows,
                          .padIndex = -7});
    EXPECT_TRUE(run(selection, trial)) << rows << " x " << columns;
  }
  EXPECT_EQ(runtime.counters().compiles, 0U);
}

TEST_P(Serving, ABinaryOfRelease01MayStillPassAHint) {
  static_assert(offsetof(topk_select_options, unused) == 120 &&
                offsetof(topk_select_args, unused) == 656);
  std::vector<float> values(300);
  values[17] = values[250] = 1;
  DeviceBuffer scores = upload(values);
  DeviceBuffer hint = upload<int64_t>({INT64_MIN, 17, 17, 300, 3});
  DeviceBuffer indices = upload<int32_t>({-9, -9});
  Selection(makeRuntime(), {.order = TOPK_ORDER_INDEX, .unused = TOPK_TYPE_I64})
      .launch({.scores = topk_dense(scores.data(), 1, 300),
               .indices = topk_dense(indices.data(), 1, 2),
               .unused = topk_dense(hint.data(), 1, 5)});
  EXPECT_EQ(download(indices), (std::vector{17, 250}));
}

TEST_P(Serving, ABundleOfRelease01ThatTookAHintStillServes) {
  if (device->limits().target.sm < 90)
    GTEST_SKIP() << "the bundle is for sm_90";
  Runtime runtime = makeRuntime();
  runtime.addBundleFile(TOPK_TEST_INPUTS "/version1-hint.bundle");
  Trial trial(*device, {.options = {.reports = false},
                        .k = 8,
                        .rows = {normal(kF32, 20000, random)}});
  EXPECT_TRUE(run(Selection(runtime, {.windows = 1, .values = 1}), trial));
  EXPECT_EQ(runtime.counters().compiles, 0U);
}

TEST_P(Serving, ASavedProgramRunsFromTheCompilerAndTheCache) {
  TemporaryFolder cache;
  for (bool cached : {false, true}) {
    Runtime runtime = makeRuntime({.cache_dir = cache.path.c_str()});
    expectListed(runtime, 7, 200);
    expectListed(runtime, 2, 100000);
    EXPECT_EQ(runtime.counters().compiles, cached ? 0U : 2U);
  }
}

TEST_P(Serving, BundledProgramsOfVersion1StillRun) {
  if (device->limits().target.sm < 90)
    GTEST_SKIP() << "the bundles are for sm_90";
  Runtime runtime = makeRuntime();
  runtime.addBundleFile(TOPK_TEST_INPUTS "/version1-saved.bundle");
  expectListed(runtime, 7, 200);

  // The first row is greedy, and top-p leaves the second one token.
  runtime.addBundleFile(TOPK_TEST_INPUTS "/version1-sample.bundle");
  std::vector<float> values(600);
  values[17] = 1;
  values[300 + 299] = 9;
  DeviceBuffer logits = upload(values);
  DeviceBuffer ks = upload<int32_t>({1, 50});
  DeviceBuffer tokens = upload<int32_t>({-9, -9});
  Kernel(runtime, "sample(top_p=scalar, top_k=i32)")
      .launch({topk_matrix_argument("logits", TOPK_TYPE_F32,
                                    topk_dense(logits.data(), 2, 300)),
               topk_matrix_argument("top_k", TOPK_TYPE_I32,
                                    topk_dense(ks.data(), 2, 1)),
               topk_real_argument("top_p", 0.9),
               topk_matrix_argument("tokens", TOPK_TYPE_I32,
                                    topk_dense(tokens.data(), 2, 1))});
  EXPECT_EQ(download(tokens), (std::vector{17, 299}));
  EXPECT_EQ(runtime.counters().compiles, 0U);
}

TEST_P(Serving, AGroupingRunsFromABundleOnceFrozen) {
  if (isCpu())
    GTEST_SKIP() << "bundles hold no code for a CPU";
  const char *text = "group(experts=3, block_size=2)";
  ProgramName name = parseProgramName(text);
  KernelFamily family(name, describeProgram(name));
  Target target = device->limits().target;
  CodeFormat format = device->codeFormat();
  std::string bytes = encodeBundle(
      {.kernels = {{family.compile(kSmallPlan.schedule, target,
                                   stageOf(format)),
                    format, target.sm, 0, kernelArguments(family.signature)}},
       .tables = {{name, {{{{1, 0, 0}, {1, 9, 0}}}}, family.signature}}});
  EXPECT_EQ(decodeBundle(bytes, "it").tables[0].signature, family.signature);

  Runtime runtime = makeRuntime();
  runtime.addBundle(bytes.data(), bytes.size());
  Kernel kernel(runtime, text);
  kernel.prepare({.min_rows = 1, .max_rows = 1, .max_columns = 9});
  runtime.freeze();
  auto row = [](const char *name, const DeviceBuffer &buffer, int columns) {
    return topk_matrix_argument(name, TOPK_TYPE_I32,
                                topk_dense(buffer.data(), 1, columns));
  };
  DeviceBuffer ids = upload<int32_t>({2, 0, 2});
  DeviceBuffer positions = upload(std::vector(4, -9));
  DeviceBuffer labels = upload(std::vector(2, -9));
  DeviceBuffer total = upload(std::vector(1, -9));
  kernel.launch({row("ids", ids, 3), row("positions", positions, 4),
                 row("labels", labels, 2), row("total", total, 1)});
  EXPECT_EQ(download(positions), (std::vector{1, 3, 0, 2}));
  EXPECT_EQ(download(labels), (std::vector{0, 2}));
  EXPECT_EQ(download(total), std::vector{4});
  EXPECT_EQ(runtime.counters().compiles, 0U);
}

TOPK_RUN_ON(Serving, nativeDevices());

} // namespace
