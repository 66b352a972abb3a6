// Finds the kernels that a command line is about.

#ifndef TOPK_TOOLS_KERNELS_H
#define TOPK_TOOLS_KERNELS_H

#include "Commands.h"
#include "KernelFamily.h"

namespace topk::command {

struct Kernels {
  KernelFamily family;
  ShapeRange shapes;
};

/// A program that fixes an extent, or has no k, needs no flag for it.
Kernels findKernels(const Subject &subject);

} // namespace topk::command

#endif // TOPK_TOOLS_KERNELS_H
