// MLIR's parser crashes on some malformed text, such as `array<index: 1>` or
// very deep nesting. A trial in a child process turns that into a diagnostic.

#ifndef TOPK_TOOLS_TOPK_OPT_TRIALPARSE_H
#define TOPK_TOOLS_TOPK_OPT_TRIALPARSE_H

#include "mlir/IR/DialectRegistry.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace topk {

/// Fails, and prints the line, if parsing `input` would crash. It forks, so the
/// process must have no other thread yet.
llvm::LogicalResult tryParsing(llvm::MemoryBufferRef input,
                               llvm::StringRef splitMarker,
                               const mlir::DialectRegistry &registry);

} // namespace topk

#endif // TOPK_TOOLS_TOPK_OPT_TRIALPARSE_H
