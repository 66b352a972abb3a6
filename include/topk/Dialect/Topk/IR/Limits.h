// How large a program may be: see "Limits" in docs/language.md. Saved programs
// must keep loading, so a limit may rise but never fall.

#ifndef TOPK_DIALECT_TOPK_IR_LIMITS_H
#define TOPK_DIALECT_TOPK_IR_LIMITS_H

#include "topk/Support/Device.h"

#include "mlir/IR/Location.h"

#include <optional>
#include <string>

namespace topk::ir {

struct Limit {
  int64_t most;
  /// The limit as a sentence, with `{0}` in the place of the number.
  const char *rule;

  std::string explain() const;
};

/// A launch adds two arguments: the limit on capacities and the number of rows.
inline constexpr Limit kArgumentLimit{kMaxProgramArguments,
                                      "a program has at most {0} arguments"};
inline constexpr Limit kOpLimit{100'000,
                                "a program has at most {0} operations"};
inline constexpr Limit kNestingLimit{
    64, "a program nests at most {0} branches and loops"};
inline constexpr Limit kCarriedLimit{
    256, "a branch or a loop carries at most {0} values"};
inline constexpr Limit kLineageLimit{
    4096, "a set is derived from a load or a range in at most {0} steps"};
inline constexpr Limit kExpandedSizeLimit{
    1'000'000, "a program's expanded size is at most {0}; each consumer of a "
               "set repeats all of the functions that derive that set"};
inline constexpr Limit kSavedBytesLimit{
    int64_t{32} << 20, "a saved program has at most {0} bytes"};

/// The branches and loops around `op`, itself included.
int64_t getNesting(mlir::Operation *op);

/// Where a program goes past a limit.
struct Excess {
  mlir::Location loc;
  Limit limit;
};

/// Finds the first excess in `root`, a module or a kernel, in one walk. The IR
/// need not be verified or even complete, so this can precede any costly check.
std::optional<Excess> findExcess(mlir::Operation *root);

/// Reports what `findExcess` finds as an error.
llvm::LogicalResult verifyLimits(mlir::Operation *root);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_IR_LIMITS_H
