// Tables in shared memory, while they are filled.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H

#include "topk/Dialect/Simt/Utils/Team.h"

namespace topk::simt {

/// It starts as zeros, and an element is stored at most once, by any block.
class Table {
public:
  /// `isFull` promises that every element will be stored.
  Table(Emitter &e, ir::TableType type, bool isFull = false);

  /// An index outside the table is ignored.
  void store(Expr index, Expr element) const;
  /// Gives every block the elements that all of them stored, unless each
  /// has stored them all.
  void share(Expr inEachBlock);

  /// The index must lie inside the table.
  Expr operator[](Expr index) const;
  /// The table, as a `simt.table`.
  mlir::Value asValue() const;

private:
  Emitter *e;
  ir::TableType type;
  Array words;
};

/// Whether the set is sure to have an entry for each index of the table.
bool fillsTable(Emitter &e, mlir::Value set, ir::TableType type);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H
