// Tables in shared memory, while they are filled.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H

#include "topk/Dialect/Simt/Utils/Team.h"

namespace topk::simt {

/// It starts as zeros, and an element is stored at most once, by any block.
class Table {
public:
  Table(Emitter &e, ir::TableType type);

  /// An index outside the table is ignored.
  void store(Expr index, Expr element) const;
  /// Gives every block the elements that all of them stored.
  void share();

  /// The index must lie inside the table.
  Expr operator[](Expr index) const;
  /// The table, as a `simt.table`.
  mlir::Value asValue() const;

private:
  Emitter *e;
  ir::TableType type;
  Array words;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H
