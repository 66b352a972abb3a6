// A stream often reads a second matrix at each entry's own column, such as a
// bias or an index, or reads the word of a bit mask that covers that column.
// Those reads can be made for a whole vector, beside the stream's own.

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
  /// The values, and the registers, that they take for each vector.
  int getValues() const { return values; }
  int getWords() const { return words; }
  bool uses(mlir::Operation *definition) const;

  /// What each gives in one column.
  Exprs read(Expr column) const;
  /// The values for some of the stream's vectors, which start in the columns
  /// `firsts`. If `areRegular`, those lie `stride` columns apart.
  Exprs readBatch(llvm::ArrayRef<Expr> firsts, int64_t stride,
                  Expr areRegular) const;
  /// What each gives for element `i` of some vectors, which lies in `column`.
  /// `batch` has those vectors' values.
  Exprs pick(llvm::ArrayRef<Expr> batch, Expr i, Expr column) const;

private:
  struct Gather {
    static std::optional<Gather> match(ir::GatherOp op, mlir::Region &region);

    Expr read(Expr column) const;
    /// For a vector of `width` columns.
    Exprs read(Expr first, int width) const;
    /// Whether it can read the columns [first, first + span) by aligned loads,
    /// with no further test.
    Expr isPlain(Expr first, int64_t span, int width) const;
    /// Then reads for the vector that starts `offset` columns after `first`.
    Exprs readPlainly(Expr first, int64_t offset, int width) const;
    bool operator==(const Gather &) const = default;

    mlir::Value matrix, row, otherwise;
    /// It reads at the entry's column, shifted right by this.
    int64_t shift;
    /// Whether all that is used of that word is the entry's own bit. It then
    /// gives a word that has this bit lowest.
    bool isBit;
  };

  /// A vector meets at most two of a shifted gather's elements.
  int countValues(const Gather &gather) const {
    return gather.shift == 0 ? width : 2;
  }

  llvm::SmallVector<Gather> gathers;
  /// The elements in a vector of the stream.
  int width;
  int values = 0, words = 0;
};

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_COLUMNGATHERS_H
