// Tables in shared memory, and the ops that fill them.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H

#include "Buffer.h"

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

/// Returns the two tables. `buffer` holds the set that the op's source filters.
std::array<mlir::Value, 2> lowerArrange(Emitter &e, ir::ArrangeOp op,
                                        const Buffer &buffer);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_TABLE_H
