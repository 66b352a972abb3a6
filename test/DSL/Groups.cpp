// Groups in a program of one's own, which is saved and then run on the
// emulator.

#include "topk/DSL/DSL.h"
#include "topk/topk.hpp"

#include <gmock/gmock.h>

using namespace topk;
using namespace topk::dsl;
using testing::ElementsAre;

TEST(Groups, ListAnySetByAnyKeyInBlocksOfARunTimeSize) {
  // The positive scores, by their whole parts.
  std::string text =
      save({"by_whole_part", [] {
              Matrix<Float> scores("scores", ElementType::F32),
                  list("list", ElementType::F32);
              Matrix<Int> heads("heads", ElementType::I32);
              Int size = argument<Int>("size", ElementType::I32);
              writeGroups(scores.load(row()).entries.filter(
                              [](auto e) { return e.score > 0; }),
                          3, [](auto e) { return toInt(e.score, 0, 9); }, size,
                          {{list, [](auto e) { return e.score; }, -1.0}},
                          {{heads, [](auto e) { return e.index; }, -1}});
            }});
  EXPECT_THAT(text, testing::HasSubstr("topk.format = 2"));
  Kernel kernel =
      Kernel::load(Runtime({.device = "emulator", .cache_bytes = -1}), text);

  float scores[] = {2.5, 0.75, -4, 2.25, 7, 2, 0.5}, list[7];
  int32_t heads[4];
  auto launch = [&](int size) {
    kernel.launch(
        {topk_matrix_argument("scores", TOPK_TYPE_F32,
                              topk_dense(scores, 1, 7)),
         topk_matrix_argument("list", TOPK_TYPE_F32, topk_dense(list, 1, 7)),
         topk_matrix_argument("heads", TOPK_TYPE_I32, topk_dense(heads, 1, 4)),
         topk_integer_argument("size", size)});
  };
  launch(3);
  EXPECT_THAT(list, ElementsAre(0.75, 0.5, -1, 2.5, 2.25, 2, -1));
  EXPECT_THAT(heads, ElementsAre(1, 0, -1, -1));
  launch(INT32_MIN);
  EXPECT_THAT(list, ElementsAre(0.75, 0.5, 2.5, 2.25, 2, -1, -1));
  EXPECT_THAT(heads, ElementsAre(1, 6, 0, 3));
  launch(INT32_MAX);
  EXPECT_THAT(list, ElementsAre(0.75, 0.5, -1, -1, -1, -1, -1));
  EXPECT_THAT(heads, ElementsAre(1, 0, -1, -1));
}
