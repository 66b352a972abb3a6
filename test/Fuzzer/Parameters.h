// Draws the options and the parameters that several programs have alike.

#ifndef TOPK_TEST_FUZZER_PARAMETERS_H
#define TOPK_TEST_FUZZER_PARAMETERS_H

#include "Dice.h"
#include "Support/Call.h"

#include <cfloat>
#include <cmath>

namespace topk::fuzz {

using Words = std::map<std::string, std::string>;

inline ElementType drawFloatType(Dice &dice) {
  using enum ElementType;
  return dice.pick({F32, F32, F32, F16, BF16, F64, F8E4M3, F8E5M2});
}

inline void setFlag(Words &words, const char *option, bool holds) {
  if (holds)
    words[option] = "yes";
}

/// Fills a parameter, in whichever form it has, with `draw(row)`. Returns what
/// each row gets.
template <typename Draw>
auto drawParameter(test::Call &call, const std::string &name, Draw draw) {
  using T = decltype(draw(0));
  std::vector<T> values(call.rows.size());
  if (!call.has(name))
    return values;
  if (call.program.options.at(name) == "scalar") {
    std::ranges::fill(values, draw(0));
    call.scalars[name] = values.front();
    return values;
  }
  for (size_t row = 0; row < values.size(); ++row)
    values[row] = draw(row);
  if constexpr (std::is_floating_point_v<T>) {
    call.inputs[name] = test::perRow(call.typeOf(name), values);
  } else {
    for (T &value : values)
      value = static_cast<T>(static_cast<__int128>(
          reference::exactScore(call.typeOf(name), value)));
    call.inputs[name] = test::perRow(values);
  }
  return values;
}

inline double drawUniform(Dice &dice) {
  return std::uniform_real_distribution<>()(dice.engine);
}

inline double drawOddReal(Dice &dice) {
  return dice.pick<double>({0, -0.0, 1, -1, 2, NAN, INFINITY, -INFINITY,
                            FLT_TRUE_MIN, FLT_MIN, FLT_MAX, 0x1p-30, 0x1p-31,
                            1 - 0x1p-24});
}

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_PARAMETERS_H
