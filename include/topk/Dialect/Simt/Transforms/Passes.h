// The passes that work on a scheduled kernel. Passes.td describes them.

#ifndef TOPK_DIALECT_SIMT_TRANSFORMS_PASSES_H
#define TOPK_DIALECT_SIMT_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace topk::simt {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_TRANSFORMS_PASSES_H
