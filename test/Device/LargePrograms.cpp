// A kernel that is too large for LLVM's optimisers takes another path to the
// device, and its small arrays share their bytes.

#include "ServingTest.h"

#include "DeviceBuffer.h"

#include <cstring>
#include <numeric>
#include <sstream>

using namespace topk;
using namespace topk::test;

namespace {

class LargePrograms : public ServingTest {};

/// A program that writes to column i how many scores are at least i.
std::string countEach(int bars) {
  std::ostringstream text;
  text << R"(module attributes {topk.format = 1 : i32} {
    topk.kernel @count_each(%scores: !topk.matrix<i32> as "scores"["rows", ?],
                            %counts: !topk.matrix<i32> as "counts"["rows", ?]) {
    %row = topk.row
    %from = arith.constant 0 : i64
    %to = arith.constant 2147483647 : i64
    %all:3 = topk.load %scores[%row][%from to %to] : !topk.matrix<i32>
  )";
  for (int i = 0; i < bars; ++i)
    text << "%bar" << i << " = arith.constant " << i << " : i32\n"
         << "%high" << i << " = topk.filter %all#0 : !topk.set<i32> "
         << "(%score: i32, %index: i32) {\n"
         << "  %keep = arith.cmpi sge, %score, %bar" << i << " : i32\n"
         << "  topk.yield %keep : i1\n}\n"
         << "%count" << i << " = topk.count %high" << i
         << " : !topk.set<i32>\n";
  for (int i = 0; i < bars; ++i)
    text << "topk.write %count" << i << " to %counts[%bar" << i
         << "] : !topk.matrix<i32>\n";
  text << "}}";
  return text.str();
}

TEST_P(LargePrograms, CountAsSmallOnesDo) {
  constexpr int32_t kBars = 1000, kWidth = 1401;
  std::vector<int32_t> scores(kWidth), expected(kBars), counts(kBars, -1);
  std::iota(scores.begin(), scores.end(), 0);
  std::iota(expected.rbegin(), expected.rend(), kWidth - kBars + 1);
  DeviceBuffer input(*device, std::as_bytes(std::span(scores)));
  DeviceBuffer output(*device, std::as_bytes(std::span(counts)));

  Runtime runtime = makeRuntime();
  Kernel kernel = Kernel::load(runtime, countEach(kBars));
  kernel.launch({topk_matrix_argument("scores", TOPK_TYPE_I32,
                                      topk_dense(input.data(), 1, kWidth)),
                 topk_matrix_argument("counts", TOPK_TYPE_I32,
                                      topk_dense(output.data(), 1, kBars))});
  device->synchronize(nullptr);
  std::memcpy(counts.data(), output.download().data(), kBars * sizeof(int32_t));
  EXPECT_EQ(counts, expected);
}

TOPK_RUN_ON(LargePrograms, nativeDevices());

} // namespace
