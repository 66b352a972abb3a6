// A bad selection is refused by name, before anything reaches the device.

#include "Dispatcher.h"
#include "EmulatorDevice.h"
#include "Support/Errors.h"
#include "topk/topk.hpp"

#include <bit>

using namespace topk;
using namespace topk::test;
using testing::HasSubstr;

namespace {

/// Each test spoils a call that is otherwise valid.
class Validation : public testing::Test {
protected:
  topk_matrix matrix(int32_t rows, int32_t columns) {
    // Nothing reads them, so it is enough that their addresses lie apart.
    address += uintptr_t{1} << 40;
    return topk_dense(std::bit_cast<void *>(address), rows, columns);
  }

  /// A call that is accepted fails too, as the runtime is frozen.
  void expectStatus(topk_status status, const std::string &text) {
    Runtime runtime({.device = "emulator", .cache_bytes = -1});
    runtime.freeze();
    try {
      Selection(runtime, options).launch(args);
      EXPECT_EQ(status, TOPK_OK) << text;
    } catch (const StatusError &error) {
      EXPECT_EQ(error.status(), status) << text;
      EXPECT_THAT(error.what(), HasSubstr(text));
    }
    args = valid;
    options = kUsual;
  }
  void expectRefused(const std::string &text) {
    expectStatus(TOPK_ERROR_BAD_ARGUMENT, text);
  }
  void expectAccepted() { expectStatus(TOPK_ERROR_NOT_PREPARED, "frozen"); }

  static constexpr topk_select_options kUsual{
      .windows = 1, .values = 1, .reports = 1};
  uintptr_t address = 0;
  const topk_select_args valid{.scores = matrix(2, 100),
                               .indices = matrix(2, 8)};
  topk_select_args args = valid;
  topk_select_options options = kUsual;
};

TEST_F(Validation, ZeroRowsLaunchNothing) {
  args = {.scores = topk_dense(nullptr, 0, 100),
          .indices = topk_dense(nullptr, 0, 8)};
  expectStatus(TOPK_OK, "");
}

TEST_F(Validation, KBelowOne) {
  args.indices.columns = 0;
  expectRefused("k (the columns of indices) must be at least 1, but is 0");
  args.indices.columns = -3;
  expectRefused("k (the columns of indices) must be at least 1, but is -3");
}

TEST_F(Validation, Types) {
  options.bound_type = TOPK_TYPE_F32;
  expectRefused("bound_type must be int32 or int64");
  options.index_type = TOPK_TYPE_F64;
  expectRefused("index_type must be int32 or int64");
}

TEST_F(Validation, Shapes) {
  args.scores.columns = -1;
  expectRefused("scores has a negative extent");
  args.scores.rows = -1;
  expectRefused("scores has a negative extent");
  args.indices.rows = 3;
  expectRefused(
      "indices has 3 rows, but must have 2 to match the rows of scores");
  args.starts = matrix(1, 1);
  expectRefused("starts has 1 rows, but must have 2");
  args.limits = matrix(2, 2);
  expectRefused("limits has 2 columns, but must have 1");
  args.values = matrix(2, 7);
  expectRefused("values has 7 columns, but must have 8");
  args.counts = matrix(0, 0);
  expectRefused("counts has 0 rows, but must have 2");
  args.trace = matrix(2, 1);
  expectRefused("trace has 1 columns, but must have 4");
}

TEST_F(Validation, Pointers) {
  args.scores.data = nullptr;
  expectRefused("scores is a null pointer");
  args.indices.data = nullptr;
  expectRefused("indices is a null pointer");
  args.values = topk_dense(nullptr, 2, 8);
  expectRefused("values is a null pointer");
  args.scores.data = static_cast<char *>(valid.scores.data) + 2;
  expectRefused("scores is not aligned to its 4-byte elements");
}

TEST_F(Validation, Strides) {
  args.scores.column_stride = 2;
  expectRefused("needs the strided_columns option");
  args.scores.row_stride = INT64_MIN;
  expectRefused("scores has strides that reach beyond the address space");
  args.indices.column_stride = 2;
  expectRefused("indices must have a column stride of 1");
  args.indices.row_stride = 7;
  expectRefused("indices has rows that overlap");
}

TEST_F(Validation, TheKthScoreNeedsBothItsOptionAndItsMatrix) {
  options.kth_score = 1;
  expectRefused("kth has 0 rows, but must have 2");
  args.kth = matrix(2, 1);
  expectRefused("kth needs the option kth_score");
}

TEST_F(Validation, OptionsThatDoNotFitTogether) {
  options.divisor = -1;
  expectRefused("divisor must be at least 1, but is -1");
  options.page_size = 64;
  expectRefused("page_size needs a table");
  options.table_rows_are_bounds = 1;
  expectRefused("table_rows_are_bounds needs table_rows");
  options = {.score_type = TOPK_TYPE_I32, .renormalize = 1};
  expectRefused("scores must be floats");
  options = {.mask = 1, .offsets_type = TOPK_TYPE_I32};
  expectRefused("mask writes no indices");
}

TEST_F(Validation, RowsThatShareALimit) {
  options.next_n = 3;
  expectRefused("next_n must divide the 2 rows of scores, but is 3");
  options.next_n = 2;
  args.limits = matrix(2, 1);
  expectRefused("limits has 2 rows, but must have 1");
  options.next_n = 2;
  args.limits = matrix(1, 1);
  expectAccepted();
}

TEST_F(Validation, IndexMaps) {
  options.offsets_type = TOPK_TYPE_I32;
  expectRefused("offsets has 0 rows, but must have 2");
  args.offsets = matrix(2, 1);
  expectRefused("offsets needs the option offsets_type");
  options.table_type = TOPK_TYPE_I32;
  args.table = matrix(1, 100);
  expectRefused("table has 1 rows, but must have at least 2");
  options.table_type = TOPK_TYPE_I32;
  args.table = matrix(3, 100);
  expectAccepted();
  options = {.table_rows_are_bounds = 1,
             .table_type = TOPK_TYPE_I32,
             .table_rows_type = TOPK_TYPE_I32};
  args.table = matrix(5, 100);
  args.table_rows = matrix(1, 5);
  expectRefused("table_rows has 5 columns, but must have 6");
  options.raw_indices = 1;
  expectRefused("raw_indices has 0 rows, but must have 2");
}

TEST_F(Validation, Pools) {
  options.pool_size = 3;
  expectRefused("indices has 8 columns, but must have k * 3 for a whole k");
  options = {.pool_size = 4, .tails_type = TOPK_TYPE_I32};
  expectRefused("indices has 8 columns, but must have k * 4 + 3");
  options = {.pool_size = 9, .tails_type = TOPK_TYPE_I32};
  expectRefused("must have k * 9 + 8 for a whole k of at least 1");
  options.pool_size = 8;
  args.scores.columns = 1 << 28;
  expectRefused("must have at most 268435455, given pool_size");
  options.pool_size = 8;
  args.scores.columns = (1 << 28) - 1;
  expectAccepted();
  options.pool_size = 4;
  args.values = matrix(2, 8);
  expectRefused("cannot be written with a mask or with pools");
}

TEST_F(Validation, OutputsThatOverlap) {
  auto putIndicesBesideScores = [&](int first) {
    args.scores.columns = 50;
    args.indices = {static_cast<float *>(valid.scores.data) + first, 2, 8, 100,
                    1};
  };
  args.values = args.indices;
  expectRefused("values overlaps indices");
  args.indices.data = static_cast<float *>(valid.scores.data) + 199;
  expectRefused("indices overlaps scores");
  for (int first : {49, 93, -7}) {
    putIndicesBesideScores(first);
    expectRefused("indices overlaps scores");
  }
  for (int first : {50, 92, -8}) {
    putIndicesBesideScores(first);
    expectAccepted();
  }
}

TEST(Overrides, ThatNoLaunchFitsAreRefused) {
  auto launching = [](Plan plan, int32_t capacity, int sm = 90) {
    return [=] {
      constexpr int32_t kRows = 1 << 28;
      std::unique_ptr<Device> device =
          createEmulator({.limits = typicalLimits(*findArchitecture(sm))});
      Dispatcher dispatcher(std::make_shared<Executor>(*device),
                            ProgramName{"select"}, plan);
      Binding binding(dispatcher.binder());
      binding.addMatrix(denseMatrix(nullptr, kRows, 0));
      binding.addMatrix(denseMatrix(&binding, kRows, 1));
      binding.addInteger(-1);
      dispatcher.launch(binding, nullptr, capacity);
    };
  };
  EXPECT_THAT(launching({}, -1), isRefused("capacity must not be negative"));
  EXPECT_THAT(launching({{}, 0}, 0),
              isRefused("clusterSize must be at least 1"));
  EXPECT_THAT(launching({{}, 2}, 0),
              isRefused("the schedule is for one block"));
  Plan split{{.cluster = true}, 8};
  EXPECT_THAT(launching(split, 0), isRefused("blocks do not fit a grid"));
  EXPECT_THAT(launching(split, 0, 80), isRefused("the device has none"));
}

} // namespace
