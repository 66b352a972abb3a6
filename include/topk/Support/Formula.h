// An extent that is derived from another, or that is only a bound.

#ifndef TOPK_SUPPORT_FORMULA_H
#define TOPK_SUPPORT_FORMULA_H

#include "topk/Support/Extent.h"

#include <optional>
#include <string_view>

namespace topk {

/// The name of the extent that tells the planner how much a row selects.
inline constexpr std::string_view kExtentOfK = "k";

/// Its text is `[>= | <=] NAME [* FACTOR] [+ OFFSET] [(OPTION)]`, in which a
/// number may stand for the name, the factor and the offset together.
struct Formula {
  enum class Relation { Equal, AtLeast, AtMost };

  Relation relation = Relation::Equal;
  /// If it is empty, the extent is compared with `offset` alone.
  std::string name;
  int32_t factor = 1, offset = 0;
  /// The option that causes the requirement, for a refusal to name.
  std::string option;
};

/// Gives nothing if the text is no formula.
std::optional<Formula> parseFormula(std::string_view text);

/// Any extent as a formula. One that allows any number gives ">= 0".
std::optional<Formula> toFormula(const Extent &extent);

/// Whether a launch's k can be found from the extent.
bool givesK(const Extent &extent);

} // namespace topk

#endif // TOPK_SUPPORT_FORMULA_H
