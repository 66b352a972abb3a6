// Checks where the matrices of a launch lie in memory.

#ifndef TOPK_RUNTIME_MATRICES_H
#define TOPK_RUNTIME_MATRICES_H

#include "Overlap.h"
#include "topk/Support/Device.h"

#include <array>

namespace topk {

/// Checks matrices in turn, each alone and against those before it.
class Matrices {
public:
  /// The extents are not negative. `name` must outlive this.
  void add(const char *name, const MatrixArgument &argument, bool strided);

private:
  struct Seen {
    const char *name;
    Footprint footprint;
    bool writable;
  };
  std::array<Seen, kMaxKernelArguments> seen;
  size_t count = 0;
};

} // namespace topk

#endif // TOPK_RUNTIME_MATRICES_H
