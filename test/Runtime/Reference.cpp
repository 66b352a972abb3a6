// The other tests trust the oracle and the comparison, so these hold both to
// answers that are spelled out.

#include "Reference/Math.h"
#include "Support/Rows.h"
#include "topk/Reference/Compare.h"

#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

using namespace topk;
using namespace topk::reference;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

static std::vector<int64_t> select(SelectOptions options, int32_t k,
                                   int64_t start = 0, int64_t limit = 8) {
  std::array scores = {-0.F, 2.F, -kNan, kInfinity, 0.F, 2.F, -kInfinity, kNan};
  options.boundType = ElementType::I64;
  std::vector<int64_t> indices;
  for (const Entry &entry : selectRow(options,
                                      {.scores = denseMatrix(&scores, 1, 8),
                                       .starts = denseMatrix(&start, 1, 1),
                                       .limits = denseMatrix(&limit, 1, 1),
                                       .indices = denseMatrix(nullptr, 1, k)},
                                      0)
                                .entries)
    indices.push_back(entry.index);
  return indices;
}

TEST(Oracle, Orders) {
  constexpr Order kByValue = Order::Value;
  EXPECT_THAT(select({.order = kByValue}, 8),
              ElementsAre(2, 7, 3, 1, 5, 0, 4, 6));
  EXPECT_THAT(select({.nan = NanOrder::Low, .order = kByValue}, 8),
              ElementsAre(3, 1, 5, 0, 4, 6, 2, 7));
  EXPECT_THAT(select({.ties = Ties::High, .order = kByValue}, 8),
              ElementsAre(7, 2, 3, 5, 1, 4, 0, 6));
  EXPECT_THAT(select({.largest = false, .order = kByValue}, 8),
              ElementsAre(6, 0, 4, 1, 5, 3, 2, 7));
  EXPECT_THAT(select({.order = Order::Index}, 4), ElementsAre(1, 2, 3, 7));
}

TEST(Oracle, Windows) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  EXPECT_THAT(select({}, 8, -2, 4), ElementsAre(0, 1));
  EXPECT_THAT(select({}, 8, 6, kMost), ElementsAre(6, 7));
  EXPECT_THAT(select({}, 8, -kMost, -kMost), ElementsAre());
  EXPECT_THAT(select({.limitsAreEnds = true}, 8, 3, 5), ElementsAre(3, 4));
  EXPECT_THAT(select({.relativeIndices = true}, 1, 3, 5), ElementsAre(4));
}

TEST(Oracle, DecodesEveryFloat16) {
  for (Bits bits = 0; bits <= 0xFFFF; ++bits) {
    double value = decodeScore(ElementType::F16, bits);
    if ((bits & 0x7FFF) > 0x7C00)
      ASSERT_TRUE(std::isnan(value)) << bits;
    else
      ASSERT_EQ(test::encodeScore(ElementType::F16, value), bits);
  }
}

namespace {

/// A right result for k = 3 of two scores, which each test spoils.
class Comparison : public testing::Test {
protected:
  std::optional<std::string> difference(Order order = Order::Any) {
    return findDifference({.order = order, .kthScore = true},
                          {.scores = denseMatrix(&scores, 1, 2),
                           .indices = denseMatrix(&indices, 1, 3),
                           .values = denseMatrix(&values, 1, 3),
                           .counts = denseMatrix(&count, 1, 1),
                           .kth = denseMatrix(&kth, 1, 1)});
  }

  void expectDifference(const std::string &text, Order order = Order::Any) {
    EXPECT_THAT(difference(order), Optional(HasSubstr(text)));
  }

  std::array<float, 2> scores = {-0.F, 5};
  std::array<int32_t, 3> indices = {1, 0, -1};
  std::array<float, 3> values = {5, -0.F, -kInfinity};
  int32_t count = 2;
  float kth = -kInfinity;
};

TEST_F(Comparison, HoldsAResultToItsOrder) {
  EXPECT_EQ(difference(Order::Any), std::nullopt);
  EXPECT_EQ(difference(Order::Value), std::nullopt);
  expectDifference("row 0: slot 0 holds index 1", Order::Index);
}

TEST_F(Comparison, FindsARepeatedIndex) {
  indices[1] = 1;
  expectDifference("slot 1 repeats index 1, and index 0");
}

TEST_F(Comparison, FindsPaddingBeforeAnEntry) {
  std::swap(indices[1], indices[2]);
  expectDifference("slot 1 wrongly holds index -1");
}

TEST_F(Comparison, FindsTheWrongSignOfZero) {
  values[1] = 0;
  expectDifference("should hold index 0 with -0");
}

TEST_F(Comparison, FindsWrongPadding) {
  values[2] = 0;
  expectDifference("as padding");
}

TEST_F(Comparison, FindsAWrongCountAndKthScore) {
  kth = 5;
  expectDifference("the k-th score is 5");
  count = 3;
  expectDifference("the count is 3, but should be 2");
}

} // namespace

TEST(Math, ExpIsCloseToTheTrueOne) {
  // A prime step meets every pattern of low bits.
  for (uint32_t bits = 0; bits < std::bit_cast<uint32_t>(88.3F); bits += 4001)
    for (float x : {std::bit_cast<float>(bits),
                    std::max(-std::bit_cast<float>(bits), -87.3F)})
      ASSERT_NEAR(reference::exp(x) / std::exp(double{x}), 1, 5e-7) << x;
}

TEST(Math, ExpAtTheEndsOfItsRange) {
  for (float x : {0.F, -0.F})
    EXPECT_EQ(reference::exp(x), 1);
  for (float x : {-87.7F, -88.F, -1e30F, -kInfinity})
    EXPECT_EQ(reference::exp(x), 0);
  for (float x : {88.4F, 89.F, 1e30F, kInfinity})
    EXPECT_EQ(reference::exp(x), kInfinity);
  EXPECT_TRUE(std::isnan(reference::exp(kNan)));
}

// These are Random123's known answers.
TEST(Math, Philox) {
  EXPECT_THAT(philox({}, {}),
              ElementsAre(0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8));
  EXPECT_THAT(philox({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}),
              ElementsAre(0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD));
  EXPECT_THAT(philox({0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344},
                     {0xA4093822, 0x299F31D0}),
              ElementsAre(0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1));
  EXPECT_EQ(randomBits(0, 0), 0xE169C58D'6627E8D5);
}
