// The passes that work on sets. Passes.td describes them.

#ifndef TOPK_DIALECT_TOPK_TRANSFORMS_PASSES_H
#define TOPK_DIALECT_TOPK_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace topk::ir {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_TRANSFORMS_PASSES_H
