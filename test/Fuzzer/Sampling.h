// Draws the options and the inputs of `sample`, `sample_shard` and `accept`.

#ifndef TOPK_TEST_FUZZER_SAMPLING_H
#define TOPK_TEST_FUZZER_SAMPLING_H

#include "Parameters.h"

namespace topk::fuzz {

void drawSampleOptions(Words &words, Dice &dice);
void drawShardedOptions(Words &words, Dice &dice);

/// The call has its rows, and a selection's k.
void drawSample(test::Call &call, Dice &dice);
void drawSharded(test::Call &call, Dice &dice);

void drawAccept(test::Call &call, Dice &dice);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_SAMPLING_H
