// A bounded list of entries, which becomes a row of some outputs.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_SINK_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_SINK_H

#include "Buffer.h"
#include "Consumer.h"

namespace topk::simt {

/// An unsorted sink writes each entry as it comes. A sorted one holds them in
/// the first block's shared memory or, if they may not fit, as indices in its
/// first output.
class Sink {
public:
  Sink(Emitter &e, ir::SinkOp op);

  void setOrder(ir::SortOp sort);
  void setExpansion(ir::ExpandOp expand);
  Consumer append(mlir::Value set);
  /// As `topk.draft`. `counted` gets the number of entries, after the sweep.
  Consumer draft(const std::function<void(Expr)> &counted);
  void commit(Expr count);
  void appendLowest(const Buffer &buffer, Expr n,
                    llvm::function_ref<Expr(Entry)> rankOf);

  /// Sorts and pads. It runs on one block, at the kernel's end.
  void close();

private:
  void decideStaging();
  /// Gives each entry the next free slot.
  Consumer putEach(bool isFinal, const std::function<void(Expr)> &counted);
  /// A slot that `isFinal` is written only once, so its stores need no barrier.
  void put(Expr slot, Entry entry, bool isFinal = true);
  /// Writes an entry's final form to the outputs.
  void write(Expr slot, Entry entry, bool isFinal = true);
  void writeColumn(Expr column, Entry entry, bool isFinal);
  /// The first of the columns that a slot fills.
  Expr columnOf(Expr slot);
  /// Writes the tail, if any, and then the padding.
  void pad(Expr begin);
  Expr rankOf(Entry entry);
  void sortInPlace(Expr size);

  Emitter &e;
  ir::SinkOp op;
  Expr row;
  /// The columns of each output.
  Exprs widths;
  /// The slots of the list.
  Expr length;
  /// The slots that are taken.
  Variable cursor;

  ir::ExpandOp expand;
  ir::SortOp sort;
  EntryArray staged;
  Expr isStaged;
};

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_SINK_H
