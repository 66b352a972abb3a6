// Conversion patterns that build their ops with an `Emitter`.

#ifndef TOPK_DIALECT_SIMT_UTILS_PATTERNS_H
#define TOPK_DIALECT_SIMT_UTILS_PATTERNS_H

#include "topk/Dialect/Simt/Utils/Memory.h"

#include "mlir/Transforms/DialectConversion.h"

namespace topk::simt {

/// A pattern that always applies. Its function emits code in the op's place,
/// and returns the values that replace the op's results.
class EmitterPattern : public mlir::ConversionPattern {
public:
  using Function = std::function<Exprs(Emitter &, mlir::Operation *)>;

  EmitterPattern(mlir::MLIRContext *context, llvm::StringRef root,
                 Function function)
      : ConversionPattern(root, /*benefit=*/1, context),
        function(std::move(function)) {}

  using ConversionPattern::matchAndRewrite;
  llvm::LogicalResult
  matchAndRewrite(mlir::Operation *op, llvm::ArrayRef<mlir::Value>,
                  mlir::ConversionPatternRewriter &rewriter) const override;

private:
  Function function;
};

/// Makes a pattern of each function.
template <typename... OpTs>
void addPatterns(mlir::RewritePatternSet &patterns,
                 Exprs (*...functions)(Emitter &, OpTs)) {
  (patterns.add<EmitterPattern>(
       patterns.getContext(), OpTs::getOperationName(),
       [function = functions](Emitter &e, mlir::Operation *op) {
         return function(e, llvm::cast<OpTs>(op));
       }),
   ...);
}

/// Lowers each op that `target` calls illegal, in the kernel's order. Nothing
/// is rolled back, so a pattern sees its operands already replaced. It must
/// emit only legal ops, since an emitter does not tell the driver of them.
llvm::LogicalResult applyPatterns(ir::KernelOp kernel,
                                  const mlir::ConversionTarget &target,
                                  mlir::RewritePatternSet patterns);

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_PATTERNS_H
