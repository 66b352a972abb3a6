// Draws what engines add to a plain selection: integer scores, a k for each
// row, shared limits, index maps and masks.

#ifndef TOPK_TEST_FUZZER_EXTRAS_H
#define TOPK_TEST_FUZZER_EXTRAS_H

#include "Dice.h"
#include "Support/Case.h"

namespace topk::fuzz {

struct Extra {
  const char *name;
  /// Absent if the options do not use it.
  std::optional<int32_t> value;
};

std::vector<Extra> listExtras(const SelectOptions &options);

ElementType drawAnyType(Dice &dice);

/// Leaves about half of all options plain. It takes no numbers from `dice`.
/// `number` counts the kernels of a run.
void drawExtraOptions(SelectOptions &options, uint32_t number,
                      const Dice &dice);

/// Completes a case that has its rows and its windows.
void drawExtraInputs(test::Case &selection, Dice &dice);

/// An integer that is likely to need clamping, or to overflow a sum.
int64_t drawWildBound(ElementType type, int32_t columns, Dice &dice);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_EXTRAS_H
