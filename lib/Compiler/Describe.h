// What the runtime needs to know of a kernel before it is compiled.

#ifndef TOPK_LIB_COMPILER_DESCRIBE_H
#define TOPK_LIB_COMPILER_DESCRIBE_H

#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Support/Signature.h"

namespace topk {

/// The kernel must be verified, not yet lowered, and have named arguments.
Signature getSignature(ir::KernelOp kernel);

} // namespace topk

#endif // TOPK_LIB_COMPILER_DESCRIBE_H
