// Reads and writes single elements of matrices, converting between the type in
// memory and the type in the kernel.

#ifndef TOPK_DIALECT_SIMT_UTILS_ELEMENTS_H
#define TOPK_DIALECT_SIMT_UTILS_ELEMENTS_H

#include "topk/Dialect/Simt/Utils/Team.h"

namespace topk::simt {

/// Takes a value of the matrix's stored type to its element type.
Expr widenElement(ir::MatrixType matrix, Expr stored);

/// The row and the column must lie inside the matrix.
Expr loadElement(mlir::Value matrix, Expr row, Expr column);
void storeElement(Expr element, mlir::Value matrix, Expr row, Expr column,
                  bool exclusive);

/// Writes an element of the kernel's own row, if the matrix has that column.
void writeIfInside(Expr element, mlir::Value matrix, Expr column);

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_ELEMENTS_H
