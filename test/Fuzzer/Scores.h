// Draws rows of scores.

#ifndef TOPK_TEST_FUZZER_SCORES_H
#define TOPK_TEST_FUZZER_SCORES_H

#include "Dice.h"

namespace topk::fuzz {

/// A row from any distribution, with parts of it sorted, tied or replaced.
test::Row drawRow(ElementType type, int32_t columns, Dice &dice);

/// A row like a model's, which a softmax spreads over more than one entry.
test::Row drawLogits(ElementType type, int32_t columns, Dice &dice);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_SCORES_H
