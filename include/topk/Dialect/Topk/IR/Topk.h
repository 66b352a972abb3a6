// The topk dialect: selection programs over sets.

#ifndef TOPK_DIALECT_TOPK_IR_TOPK_H
#define TOPK_DIALECT_TOPK_IR_TOPK_H

#include "topk/Support/ElementType.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "topk/Dialect/Topk/IR/TopkDialect.h.inc"
#include "topk/Dialect/Topk/IR/TopkEnums.h.inc"
#include "topk/Dialect/Topk/IR/TopkInterfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "topk/Dialect/Topk/IR/TopkAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "topk/Dialect/Topk/IR/TopkTypes.h.inc"

namespace topk::ir {

inline constexpr int kMaxBins = 1024;
inline constexpr int kMaxTableSize = 8192;
/// The largest ranking, whose entries are each compared with all the others.
inline constexpr int kMaxRanked = 1024;
inline constexpr int kMaxSegmentSize = 1 << 24;
/// With these, the slots of a `topk.group` always fit an unsigned word.
inline constexpr int kMaxGroupBins = 4096;
inline constexpr int kMaxGroupBlock = 1 << 16;

/// The most entries that are ranked by comparing each with all the others.
inline constexpr int kMaxDirectEntries = 128;

/// The bits that an index takes in a rank.
inline constexpr int kIndexBits = 31;

inline bool isHalf(mlir::Type type) { return type.isF16() || type.isBF16(); }

/// The type that a matrix of such elements is declared with.
mlir::Type getDeclaredType(mlir::MLIRContext *context, ElementType type);

/// The type of `topk.rank`'s result for a key of `keyType`.
mlir::Type getRankType(mlir::Type keyType);

/// The type of `topk.scan`'s result for a histogram of `binsType`.
mlir::Type getSumsType(mlir::Type binsType);
/// The same for `topk.totals`.
mlir::Type getTotalsType(mlir::Type binsType);

/// The type of a table with an index for each element of `tableType`.
mlir::Type getIndicesType(mlir::Type tableType);

/// Gives `region` its block, which takes a score and an index.
mlir::Block *createEntryBlock(mlir::OpBuilder &builder, mlir::Region &region,
                              mlir::Type scoreType);

/// Clones an entry region at the insertion point, and returns what it yields.
llvm::SmallVector<mlir::Value> inlineEntryRegion(mlir::OpBuilder &builder,
                                                 mlir::Region &region,
                                                 mlir::Value score,
                                                 mlir::Value index);

/// The syntax `(%a: type, ...) { ... }`, for a region and its arguments.
mlir::ParseResult parseBoundRegion(mlir::OpAsmParser &parser,
                                   mlir::Region &region);
void printBoundRegion(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                      mlir::Region &region);

llvm::LogicalResult verifyRowLevel(mlir::Operation *op);

/// Marks a row-level op whose regions hold row-level ops, and not a function of
/// an entry.
template <typename OpT>
class HoldsRowOps : public mlir::OpTrait::TraitBase<OpT, HoldsRowOps> {};

/// Marks an op that acts for the row as a whole.
template <typename OpT>
class RowLevel : public mlir::OpTrait::TraitBase<OpT, RowLevel> {
public:
  static llvm::LogicalResult verifyTrait(mlir::Operation *op) {
    return verifyRowLevel(op);
  }
};

} // namespace topk::ir

#define GET_OP_CLASSES
#include "topk/Dialect/Topk/IR/TopkOps.h.inc"

#endif // TOPK_DIALECT_TOPK_IR_TOPK_H
