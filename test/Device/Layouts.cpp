// Strides, alignments and large offsets.

#include "DeviceTest.h"

using namespace topk;
using namespace topk::test;

namespace {

class Layouts : public DeviceTest {
protected:
  /// The winners lie at the end, at the start and anywhere.
  std::vector<Row> threeRows(int32_t columns, ElementType type = kF32) {
    return {tight(type, columns), negated(type, tight(type, columns)),
            normal(type, columns, random)};
  }
};

TEST_P(Layouts, ABaseOneElementPastAVectorBoundary) {
  expectExactAtAnyCapacity(
      {.k = 512, .rows = threeRows(4099), .scoreLayout = {.offset = 1}});
}

TEST_P(Layouts, PaddedRowStrides) {
  for (int64_t gap : {1, 2, 3, 4, 1000})
    expectExactAtAnyCapacity({.k = 50,
                              .rows = threeRows(2000),
                              .scoreLayout = {.rowStride = 2000 + gap},
                              .plan = kSmallPlan});
}

TEST_P(Layouts, ARowStrideOfZeroSharesOneRow) {
  expectExact({.k = 50,
               .rows = {normal(kF32, 2000, random)},
               .starts = {0, 1, 700},
               .limits = {2000, 999, 30},
               .scoreLayout = {.rowStride = 0}});
}

TEST_P(Layouts, ANegativeRowStride) {
  expectExact({.k = 50,
               .rows = threeRows(2000),
               .scoreLayout = {.rowStride = -2001},
               .resultLayout = {.rowStride = -50}});
}

TEST_P(Layouts, ARowStrideOfTwoToThe31) {
  expectExactAtAnyCapacity(
      {.k = 50,
       .rows = {normal(kF32, 2000, random), normal(kF32, 2000, random)},
       .scoreLayout = {.rowStride = int64_t{1} << 31}});
}

TEST_P(Layouts, ColumnStrides) {
  auto expectStrides = [&](const SelectOptions &options) {
    for (const Layout &layout :
         {Layout{}, Layout{.offset = 1, .columnStride = 3},
          Layout{.columnStride = -1},
          Layout{.rowStride = 1, .columnStride = 3}}) {
      SCOPED_TRACE(layout.columnStride);
      expectExactAtAnyCapacity({.options = options,
                                .k = 300,
                                .rows = threeRows(2001, options.scoreType),
                                .starts = {0, 7, 100},
                                .scoreLayout = layout,
                                .plan = kSmallPlan});
    }
  };
  expectStrides({.stridedColumns = true});
  // This k is sorted in the output, which reads the scores again.
  expectStrides({.scoreType = ElementType::F16,
                 .order = Order::Value,
                 .stridedColumns = true});
}

TEST_P(Layouts, OutputsMayBeMisalignedAndPadded) {
  for (int32_t k : {1, 7, 64})
    expectExact({.k = k,
                 .rows = threeRows(2000),
                 .limits = {2000, 5, 1999},
                 .resultLayout = {.offset = 1, .rowStride = k + 3}});
}

TEST_P(Layouts, OnlyTheIndicesAreRequired) {
  expectExactAtAnyCapacity({.k = 50,
                            .rows = threeRows(2000),
                            .limits = {2000, 5, 1999},
                            .optionalOutputs = false});
}

TOPK_RUN_ON(Layouts, allDevices());

/// Too large to emulate in reasonable time.
class HugeBatches : public DeviceTest {};

TEST_P(HugeBatches, ScoresAroundTwoToThe32Bytes) {
  std::vector<Row> rows(7);
  for (Row &row : rows)
    row = normal(kF32, 500000, random);
  // The first batch ends just short of 2^32 bytes, and the second past it.
  for (int32_t batch : {2120, 2200})
    expectExact({.k = 64, .rows = rows, .batch = batch});
}

TEST_P(HugeBatches, MoreRowsThanAGridIsHigh) {
  expectExact({.k = 8,
               .rows = {normal(kF32, 64, random), normal(kF32, 64, random),
                        normal(kF32, 64, random)},
               .batch = 70000});
}

TOPK_RUN_ON(HugeBatches, gpus());

} // namespace
