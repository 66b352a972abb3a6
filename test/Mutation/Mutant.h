// The changes that a test must notice.

#ifndef TOPK_TEST_MUTATION_MUTANT_H
#define TOPK_TEST_MUTATION_MUTANT_H

#include "Listing.h"

#include <array>

namespace topk::mutation {

enum class Kind {
  /// Removes a barrier of a block, which may be one warp, or of a team of
  /// blocks.
  BlockBarrier,
  ClusterBarrier,
  /// Makes a full barrier of a team a light one.
  ClusterFence,
  /// Leaves out one of the bounds on the row's window.
  WindowClamp,
  /// Takes a buffer to be as large as the launch's cap allows.
  BufferSize,
  /// Takes a slot or a count to be within a buffer's capacity.
  CapacityGuard,
};
inline constexpr std::array kKindNames = {"block barrier", "team barrier",
                                          "team fence",    "window clamp",
                                          "buffer size",   "capacity guard"};

struct Mutant {
  Kind kind;
  const Line *line;
  std::string replacement;

  std::string applyTo(const Listing &listing) const;
};

std::vector<Mutant> findMutants(const Listing &listing);

/// Returns a kernel with a new first argument, a column of int32. It writes 1
/// to row i of that, wherever mutant i would differ from the original.
std::string addProbes(const Listing &listing, llvm::ArrayRef<Mutant> mutants);

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_MUTANT_H
