// Variables and arrays, as values in the code that emits a kernel. A `Team`
// allocates the arrays.

#ifndef TOPK_DIALECT_SIMT_UTILS_MEMORY_H
#define TOPK_DIALECT_SIMT_UTILS_MEMORY_H

#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Topk/Utils/Emitter.h"

namespace topk::simt {

using ir::Emitter;
using ir::Expr;
using ir::Exprs;
using ir::Likely;
using ir::Operand;

/// A mutable scalar, of which each thread has its own.
class Variable {
public:
  Variable() = default;
  explicit Variable(Expr initial);
  Variable(Emitter &e, mlir::Value variable) : e(&e), variable(variable) {}

  Expr get() const;
  void set(Expr value) const;
  mlir::Value getValue() const { return variable; }

private:
  Emitter *e = nullptr;
  mlir::Value variable;
};

/// An array in shared memory or in the workspace.
class Array {
public:
  Array() = default;
  Array(Emitter &e, mlir::Value array) : e(&e), array(array) {}

  /// The same array in the given block, or in this one if that is null. The
  /// workspace is the same for all blocks.
  Array in(mlir::Value block) const;

  Expr operator[](Operand index) const;
  void store(Operand index, Expr value) const;
  /// Stores to an element that no other exclusive store writes.
  void storeExclusive(Operand index, Expr value) const;
  /// Adds atomically, and returns the old value.
  Expr add(Operand index, Expr value) const;

  mlir::Value getValue() const { return array; }
  ArrayType getType() const { return llvm::cast<ArrayType>(array.getType()); }

private:
  Expr getIndex(Operand index) const { return index.beside(e->i32(0)); }

  Emitter *e = nullptr;
  mlir::Value array;
  mlir::Value block;
};

/// An array of integers that many threads add to. One of 64 bits is kept as two
/// halves, since shared memory has no atomic addition that wide.
struct Totals {
  static Totals of(Emitter &e, mlir::ValueRange halves);
  /// Adds the types of the halves of `size` totals to `types`.
  static void getTypes(int64_t size, mlir::Type totalType,
                       llvm::SmallVectorImpl<mlir::Type> &types);
  /// The integer whose halves these are.
  static Expr join(const Exprs &halves);

  void add(Operand index, Expr value) const;
  void store(Operand index, Expr value) const;
  Expr operator[](Operand index) const;
  int64_t size() const { return halves[0].getType().getSize(); }
  llvm::SmallVector<mlir::Value> getValues() const;

  /// The low half first, or the only one.
  llvm::SmallVector<Array, 2> halves;
};

/// A sum that is known not to wrap. In an index, that lets a constant term move
/// into the instruction's address.
Expr addWithoutWrap(Expr a, Expr b);

/// A capacity of `entries`, lowered to the launch's cap.
Expr limitCapacity(Emitter &e, Operand entries);

/// The columns that a matrix has in `row`: none, if there is no such row.
Expr getRowWidth(Emitter &e, mlir::Value matrix, Expr row);

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_MEMORY_H
