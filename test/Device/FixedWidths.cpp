// Rankings of short rows of a declared width, in programs as a user writes
// them. A warp or less holds such a row in registers, and ranks it in rounds.

#include "DeviceTest.h"

#include "DeviceBuffer.h"
#include "NamedArguments.h"
#include "topk/DSL/DSL.h"

#include <algorithm>
#include <numeric>

using namespace topk;
using namespace topk::dsl;
using namespace topk::test;

namespace {

struct FixedWidth {
  const char *name;
  int32_t lanes, columns, k;
  /// A key has a score's bits at its top, and another value's at its bottom.
  int keyWidth;
  Ties ties;
  /// Whether the scores of 1 are left out.
  bool filters;
};

constexpr auto kFixedWidths = std::to_array<FixedWidth>(
    {{"vectors", 32, 128, 8, 32, Ties::Low, false},
     {"wide_keys", 32, 384, 8, 64, Ties::Low, true},
     {"ragged", 32, 61, 32, 64, Ties::High, true},
     {"part_of_a_warp", 8, 96, 5, 32, Ties::High, true},
     {"widest_keys", 4, 7, 4, 128, Ties::Low, true},
     {"fewer_than_k", 16, 3, 6, 64, Ties::Low, false},
     {"one_lane", 1, 20, 1, 32, Ties::Low, true}});

class FixedWidths : public DeviceTest {
protected:
  static constexpr int32_t kRows = 45;
  const FixedWidth &shape = kFixedWidths[GetParam().variant];

  void record() const {
    Matrix<Int> scores("scores", ElementType::I32, {.columns = shape.columns});
    Matrix<Int> list("list", ElementType::I32, {.columns = shape.k + 1});
    Set<Int> set = scores.load(row()).entries;
    if (shape.filters)
      set = set.filter([](auto e) { return e.score != 1; });
    auto keyOf = [&](Entry<Int> e) {
      UInt key = asUInt(e.score);
      if (shape.keyWidth == 32)
        return key;
      return resize(key, shape.keyWidth) << (shape.keyWidth - 32) |
             (asUInt(e.index) & 3);
    };
    Ranking<Int> best = ranking(set, shape.k, shape.k, keyOf, shape.ties);
    list.store(dsl::range(shape.k + 1).map([&](Entry<Int> e) {
      return best.indices.at(e.index, best.count);
    }));
  }

  /// The first k columns, padded with zeros, and then their number.
  std::vector<int32_t> expectedFor(std::span<const int32_t> scores) const {
    std::vector<int32_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](int32_t column) {
      return shape.filters && scores[column] == 1;
    });
    std::ranges::sort(order, {}, [&](int32_t column) {
      return std::tuple(static_cast<uint32_t>(scores[column]),
                        shape.keyWidth == 32 ? 0 : column & 3,
                        shape.ties == Ties::Low ? column : -column);
    });
    int32_t count = std::min(static_cast<int32_t>(order.size()), shape.k);
    order.resize(shape.k);
    order.push_back(count);
    return order;
  }

  /// From rows with no tie to rows of one score. -1 has the highest key, which
  /// also marks the places of a run that hold nothing.
  int32_t drawScore(int32_t row) {
    auto upTo = [&](int32_t most) {
      return std::uniform_int_distribution(0, most)(random);
    };
    if (row % 9 < 6)
      return upTo(std::array{1 << 30, 8 * shape.columns, shape.columns,
                             shape.columns / 4, 2, 0}[row % 9]);
    int32_t usual = row % 9 == 6 ? -1 : 1;
    return upTo(shape.columns) >= shape.k / 2 ? usual
           : row % 9 == 7                     ? -1
                                              : upTo(4);
  }
};

TEST_P(FixedWidths, ARankingEqualsASort) {
  Dispatcher dispatcher(executor,
                        SavedProgram{save({"short", [&] { record(); }})},
                        planFor(*device, {{.threads = shape.lanes,
                                           .rowsPerBlock = 64 / shape.lanes,
                                           .method = SelectMethod::Network}}));
  // With the odd stride, three rows in four are not aligned for vectors.
  int32_t stride = shape.columns | 1, width = shape.k + 1;
  std::vector<int32_t> scores, list(size_t{kRows} * width, -2);
  for (int32_t i = 0; i < kRows * stride; ++i)
    scores.push_back(drawScore(i / stride));
  DeviceBuffer input(*device, std::as_bytes(std::span(scores))),
      output(*device, std::as_bytes(std::span(list)));
  topk_argument arguments[] = {
      topk_matrix_argument("scores", TOPK_TYPE_I32,
                           {input.data(), kRows, shape.columns, stride, 1}),
      topk_matrix_argument("list", TOPK_TYPE_I32,
                           topk_dense(output.data(), kRows, width))};
  GuardedWorkspace workspace(*device);
  Binding binding = bindByName(dispatcher.binder(), arguments);
  dispatcher.launch(binding, nullptr, INT32_MAX, workspace.provider());
  device->synchronize(nullptr);
  std::ranges::copy(output.download(),
                    std::as_writable_bytes(std::span(list)).begin());

  for (size_t row = 0; row < kRows; ++row) {
    std::span<int32_t> found = std::span(list).subspan(row * width, width);
    EXPECT_EQ(
        std::vector(found.begin(), found.end()),
        expectedFor(std::span(scores).subspan(row * stride, shape.columns)))
        << "row " << row;
  }
}

TOPK_RUN_ON(FixedWidths, nativeDevices(), namesOf(kFixedWidths));

} // namespace
