// A bad call is refused by name, before anything reaches the device.

#include "Selector.h"
#include "Support/Errors.h"

#include <bit>
#include <limits>

using namespace topk;
using namespace topk::test;
using testing::Return;

namespace {

class MockDevice : public Device {
public:
  MOCK_METHOD(std::string, name, (), (const, override));
  MOCK_METHOD(CodeFormat, codeFormat, (), (const, override));
  MOCK_METHOD(DeviceLimits, limits, (), (const, override));
  MOCK_METHOD(std::unique_ptr<LoadedKernel>, load, (const Binary &),
              (override));
  MOCK_METHOD(void *, allocate, (size_t), (override));
  void release(void *) noexcept override {}
  MOCK_METHOD(void, upload, (void *, const void *, size_t), (override));
  MOCK_METHOD(void, download, (void *, const void *, size_t), (override));
  MOCK_METHOD(void, synchronize, (Stream), (override));
};

/// Each test spoils a call that is otherwise valid.
class Validation : public testing::Test {
protected:
  MatrixRef matrix(int32_t rows, int32_t columns) {
    // Nothing reads them, so it is enough that their addresses lie apart.
    address += uintptr_t{1} << 40;
    return denseMatrix(std::bit_cast<void *>(address), rows, columns);
  }

  void select() {
    testing::StrictMock<MockDevice> device;
    EXPECT_CALL(device, limits).WillRepeatedly(Return(limits));
    Selector(device).select(options, arguments, nullptr, overrides);
  }

  void expectRefused(const std::string &text) {
    EXPECT_THAT([&] { select(); }, isRefused(text));
    arguments = valid;
    options = {};
  }

  uintptr_t address = 0;
  const SelectArguments valid{.scores = matrix(2, 100),
                              .indices = matrix(2, 8)};
  SelectArguments arguments = valid;
  SelectOptions options;
  Overrides overrides;
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
};

TEST_F(Validation, ZeroRowsLaunchNothing) {
  arguments = {.scores = denseMatrix(nullptr, 0, 100),
               .indices = denseMatrix(nullptr, 0, 8)};
  EXPECT_NO_THROW(select());
}

TEST_F(Validation, KBelowOne) {
  arguments.indices.columns = 0;
  expectRefused("k (the width of indices) must be at least 1, but is 0");
  arguments.indices.columns = -3;
  expectRefused("k (the width of indices) must be at least 1, but is -3");
}

TEST_F(Validation, Types) {
  options.boundType = ElementType::F32;
  expectRefused("bound_type must be int32 or int64");
  options.indexType = ElementType::F64;
  expectRefused("index_type must be int32 or int64");
}

TEST_F(Validation, Shapes) {
  arguments.scores.columns = -1;
  expectRefused("scores has a negative extent");
  arguments.indices.rows = 3;
  expectRefused("indices must be 2 x 8, but is 3 x 8");
  arguments.starts = matrix(1, 1);
  expectRefused("starts must be 2 x 1");
  arguments.limits = matrix(2, 2);
  expectRefused("limits must be 2 x 1");
  arguments.values = matrix(2, 7);
  expectRefused("values must be 2 x 8");
  arguments.counts = matrix(0, 0);
  expectRefused("counts must be 2 x 1");
  arguments.trace = matrix(2, 1);
  expectRefused("trace must be 2 x 4");
}

TEST_F(Validation, Pointers) {
  arguments.scores.data = nullptr;
  expectRefused("scores is a null pointer");
  arguments.indices.data = nullptr;
  expectRefused("indices is a null pointer");
  arguments.scores.data = static_cast<char *>(valid.scores.data) + 2;
  expectRefused("scores is not aligned to its 4-byte elements");
}

TEST_F(Validation, Strides) {
  arguments.scores.columnStride = 2;
  expectRefused("needs the strided_columns option");
  arguments.scores.rowStride = std::numeric_limits<int64_t>::min();
  expectRefused("scores has strides that reach beyond the address space");
  arguments.indices.columnStride = 2;
  expectRefused("indices must have a column stride of 1");
  arguments.indices.rowStride = 7;
  expectRefused("indices has rows that overlap");
}

TEST_F(Validation, TheKthScoreNeedsBothItsOptionAndItsMatrix) {
  options.kthScore = true;
  expectRefused("kth must be 2 x 1");
  arguments.kth = matrix(2, 1);
  expectRefused("kth needs the kth_score option");
}

TEST_F(Validation, OptionsThatDoNotFitTogether) {
  options.divisor = 0;
  expectRefused("divisor must be at least 1, but is 0");
  options.pageSize = 64;
  expectRefused("page_size needs a table");
  options.tableRowsAreBounds = true;
  expectRefused("table_rows_are_bounds needs table_rows");
  options = {.scoreType = ElementType::I32, .mask = Mask::Renormalize};
  expectRefused("scores must be floats");
  options = {.offsets = Integers::I32, .mask = Mask::Fill};
  expectRefused("mask writes no indices");
}

TEST_F(Validation, RowsThatShareALimit) {
  options.nextN = 3;
  expectRefused("next_n must divide the 2 rows, but is 3");
  options.nextN = 2;
  arguments.limits = matrix(2, 1);
  expectRefused("limits must be 1 x 1");
}

TEST_F(Validation, IndexMaps) {
  options.offsets = Integers::I32;
  expectRefused("offsets must be 2 x 1, but is 0 x 0");
  arguments.offsets = matrix(2, 1);
  expectRefused("offsets needs the option that gives its type");
  options.table = Integers::I32;
  arguments.table = matrix(1, 100);
  expectRefused("table must be 2 x 100");
  options = {.table = Integers::I32,
             .tableRows = Integers::I32,
             .tableRowsAreBounds = true};
  arguments.table = matrix(5, 100);
  arguments.tableRows = matrix(1, 5);
  expectRefused("table_rows must be 1 x 6");
  options.rawIndices = true;
  expectRefused("raw_indices must be 2 x 8");
}

TEST_F(Validation, Pools) {
  options.poolSize = 3;
  expectRefused("indices must have k * 3 + 0 columns");
  options = {.tails = Integers::I32, .poolSize = 4};
  expectRefused("indices must have k * 4 + 3 columns");
  options.poolSize = 8;
  arguments.scores.columns = 1 << 28;
  expectRefused("pool_size is too large");
  options.poolSize = 4;
  arguments.values = matrix(2, 8);
  expectRefused("values cannot be written with a mask or with pools");
}

TEST_F(Validation, OutputsThatOverlap) {
  auto columnsOfScores = [&](int first) {
    return MatrixRef{static_cast<float *>(valid.scores.data) + first, 100, 1, 2,
                     8};
  };
  arguments.values = arguments.indices;
  expectRefused("values overlaps indices");
  arguments.indices.data = static_cast<float *>(valid.scores.data) + 199;
  expectRefused("indices overlaps scores");
  for (int first : {49, 93, -7}) {
    arguments.scores.columns = 50;
    arguments.indices = columnsOfScores(first);
    expectRefused("indices overlaps scores");
  }

  // The capacity is checked after the matrices, so these were accepted.
  overrides.capacity = -1;
  for (int first : {50, 92, -8}) {
    arguments.scores.columns = 50;
    arguments.indices = columnsOfScores(first);
    expectRefused("capacity");
  }
}

TEST_F(Validation, ANegativeCapacity) {
  overrides.capacity = -1;
  expectRefused("capacity must not be negative");
}

TEST_F(Validation, Plans) {
  overrides.plan = Plan{{}, 0};
  expectRefused("clusterSize must be at least 1");
  overrides.plan = Plan{{}, 2};
  expectRefused("the schedule is for one block");

  overrides.plan = Plan{{.cluster = true}, 8};
  arguments.scores.rows = arguments.indices.rows = 1 << 28;
  expectRefused("blocks do not fit a grid");
  limits.maxClusterSize = 1;
  expectRefused("the device has none");
}

} // namespace
