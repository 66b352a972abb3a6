// The conversion patterns from the topk and simt dialects to LLVM that a GPU
// and a CPU share.

#ifndef TOPK_LIB_CONVERSION_COMMON_PATTERNS_H
#define TOPK_LIB_CONVERSION_COMMON_PATTERNS_H

#include "topk/Dialect/Topk/IR/Topk.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace topk::simt {

/// How a device's memory differs from another's.
struct MemoryModel {
  /// The address spaces of matrices, of shared arrays and of constant tables.
  unsigned global = 0, shared = 0, constant = 0;
  /// Gives the copy of a shared array that another block has.
  mlir::Value (*inBlock)(mlir::OpBuilder &, mlir::Location, mlir::Value array,
                         mlir::Value block) = nullptr;
};

/// Converts matrices, arrays, variables and 16-bit floats too.
class KernelTypeConverter : public mlir::LLVMTypeConverter {
public:
  KernelTypeConverter(mlir::MLIRContext *context, const MemoryModel &memory);

  const MemoryModel memory;
};

using Rewriter = mlir::ConversionPatternRewriter;

/// A pattern that always applies, and is written as a function.
template <typename OpT>
class FunctionPattern : public mlir::ConvertOpToLLVMPattern<OpT> {
public:
  using Adaptor = typename OpT::Adaptor;
  using Function = std::function<void(OpT, Adaptor, Rewriter &)>;

  FunctionPattern(const mlir::LLVMTypeConverter &converter, Function function)
      : mlir::ConvertOpToLLVMPattern<OpT>(converter),
        function(std::move(function)) {}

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

/// For `arith`, `math` and `cf`.
void addArithmeticPatterns(const mlir::LLVMTypeConverter &converter,
                           mlir::RewritePatternSet &patterns);

/// For the ops that touch variables, arrays, tables and matrices.
void addMemoryPatterns(const KernelTypeConverter &converter,
                       mlir::RewritePatternSet &patterns);

// The rest help a device's own patterns.

/// Memory for one value, which LLVM can keep in a register.
mlir::Value allocateOnStack(Rewriter &b, mlir::Operation *user,
                            mlir::Type type);

/// The address of a global, which is created if the module lacks it.
mlir::Value addressOfGlobal(mlir::Operation *user, Rewriter &b,
                            llvm::StringRef name, mlir::Type type,
                            unsigned space, mlir::Attribute contents);

/// The address of an element of a converted matrix.
mlir::Value getGlobalAddress(mlir::OpBuilder &b, mlir::Location loc,
                             ir::MatrixType type, mlir::Value matrix,
                             mlir::Value row, mlir::Value column);

/// Without this, LLVM would split wide accesses, and not join narrow ones.
void assumeAligned(mlir::OpBuilder &b, mlir::Value pointer);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_COMMON_PATTERNS_H
