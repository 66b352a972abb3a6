// A stream often reads a second matrix at each entry's own column, such as a
// bias or an index. Those reads can be vector loads beside the stream's own.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLUMNGATHERS_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLUMNGATHERS_H

#include "topk/Dialect/Simt/Utils/Sets.h"

namespace topk::simt {

class ColumnGathers {
public:
  /// Takes such gathers out of the stream's regions, which get an argument for
  /// each after the score and the column. Only gathers that every entry needs
  /// are taken, and only while a vector's worth fits in `mostWords` registers.
  ColumnGathers(StreamOp op, bool everyEntryActs, int mostWords);

  size_t size() const { return gathers.size(); }
  /// The registers that they take for each vector of the stream.
  int getWords() const { return words; }
  bool uses(mlir::Operation *definition) const;

  /// What each gives in one column.
  Exprs read(Expr column) const;
  /// The same for each of the `count` columns from `first` on, in turn.
  Exprs read(Expr first, int count) const;

private:
  struct Gather {
    Expr read(Expr column) const;
    Exprs read(Expr first, int count) const;
    bool operator==(const Gather &) const = default;

    mlir::Value matrix, row, otherwise;
  };

  llvm::SmallVector<Gather> gathers;
  int words = 0;
};

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLUMNGATHERS_H
