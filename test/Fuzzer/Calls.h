// Draws the options and the inputs of the programs other than select.
//
// Each is drawn as a variation on a selection, which has the shape, the layouts
// and the scores.

#ifndef TOPK_TEST_FUZZER_CALLS_H
#define TOPK_TEST_FUZZER_CALLS_H

#include "Setup.h"
#include "Support/Call.h"

namespace topk::fuzz {

/// Gives `setup.program` its options, and cuts `setup.options` down to those of
/// the selection that it resembles.
void drawProgramOptions(Setup &setup, Dice &dice);

test::Call drawCall(const ProgramName &program, test::Case selection,
                    Dice &dice);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_CALLS_H
