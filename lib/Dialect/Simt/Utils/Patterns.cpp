#include "topk/Dialect/Simt/Utils/Patterns.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

LogicalResult
EmitterPattern::matchAndRewrite(Operation *op, ArrayRef<Value>,
                                ConversionPatternRewriter &rewriter) const {
  Emitter e(op);
  rewriter.replaceOp(op, Emitter::unwrap(function(e, op)));
  return success();
}

LogicalResult simt::applyPatterns(ir::KernelOp kernel,
                                  const ConversionTarget &target,
                                  RewritePatternSet patterns) {
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(kernel, target, std::move(patterns), config);
}
