// The conversion patterns from the topk and simt dialects to NVVM and LLVM.

#ifndef TOPK_LIB_CONVERSION_SIMTTONVVM_PATTERNS_H
#define TOPK_LIB_CONVERSION_SIMTTONVVM_PATTERNS_H

#include "mlir/Conversion/LLVMCommon/Pattern.h"

namespace topk::simt {

using Rewriter = mlir::ConversionPatternRewriter;

/// A pattern that always applies, and is written as a function.
template <typename OpT>
class FunctionPattern : public mlir::ConvertOpToLLVMPattern<OpT> {
public:
  using Adaptor = typename OpT::Adaptor;
  using Function = void (*)(OpT, Adaptor, Rewriter &);

  FunctionPattern(const mlir::LLVMTypeConverter &converter, Function function)
      : mlir::ConvertOpToLLVMPattern<OpT>(converter), function(function) {}

  llvm::LogicalResult matchAndRewrite(OpT op, Adaptor operands,
                                      Rewriter &rewriter) const override {
    function(op, operands, rewriter);
    return llvm::success();
  }

private:
  Function function;
};

/// Makes a pattern of each function.
template <typename... OpTs>
void addLowerings(const mlir::LLVMTypeConverter &converter,
                  mlir::RewritePatternSet &patterns,
                  void (*...functions)(OpTs, typename OpTs::Adaptor,
                                       Rewriter &)) {
  (patterns.add<FunctionPattern<OpTs>>(converter, functions), ...);
}

/// Adds the conversions of matrices, arrays, variables and 16-bit floats.
void addTypeConversions(mlir::LLVMTypeConverter &converter);

/// For the ops that touch variables, arrays, tables and matrices.
void addMemoryPatterns(const mlir::LLVMTypeConverter &converter,
                       mlir::RewritePatternSet &patterns);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_SIMTTONVVM_PATTERNS_H
