// The conversions between dialects. Passes.td describes them.

#ifndef TOPK_CONVERSION_PASSES_H
#define TOPK_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace topk {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "topk/Conversion/Passes.h.inc"

} // namespace topk

#endif // TOPK_CONVERSION_PASSES_H
