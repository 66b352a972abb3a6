#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Collectives.h"
#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Simt/Utils/Patterns.h"

#include "llvm/ADT/TypeSwitch.h"

namespace topk::simt {
#define GEN_PASS_DEF_EXPANDSINKSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

namespace {
/// An unsorted sink writes each entry as it comes. A sorted one *stages* them
/// in the first block's shared memory or in the workspace. If they may not fit
/// there, it keeps their indices in its first output.
class Sink {
public:
  /// Emits the code of the sink's declarations, each in its place.
  Sink(Emitter &e, ir::SinkOp op);

  Expr getCursor() const { return cursor.get(); }
  void commit(Expr count) { cursor.set(min(cursor.get() + count, length)); }
  void put(Expr slot, Entry entry, bool exclusive);
  /// Sorts and pads.
  void close();

private:
  void declare(Operation *declaration);
  /// Writes an entry's final form to the outputs.
  void write(Expr slot, Entry entry, bool exclusive = true);
  void writeColumn(Expr column, Entry entry, bool exclusive);
  /// The first of the columns that a slot fills.
  Expr columnOf(Expr slot);
  /// Writes the tail, if any, and then the padding.
  void pad(Expr begin);
  Expr rankOf(Entry entry);
  void sortStaged(Expr size);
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
  /// The columns of a slot, if the sink is expanded.
  Expr factor;
  ir::SortOp sort;
  /// The bits that an index can have. A rank has no others below its key, which
  /// lets a sort spread entries of equal key over its buckets.
  Expr indexMask;
  EntryArray staged;
  Expr isStaged;
};
} // namespace

Sink::Sink(Emitter &e, ir::SinkOp op)
    : e(e), op(op), row(e.emit<ir::RowIndexOp>()), cursor(e.i32(0)) {
  for (Value output : op.getOutputs())
    widths.push_back(getRowWidth(e, output, row));
  length = widths[0];

  auto declarations = llvm::filter_to_vector(
      op->getUsers(), llvm::IsaPred<ir::SortOp, ir::ExpandOp>);
  llvm::sort(declarations,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *declaration : declarations)
    declare(declaration);
}

void Sink::declare(Operation *declaration) {
  e.moveTo(declaration);
  ir::ScheduleAttr schedule = Team(e).schedule();
  int capacity = schedule.getSortCapacity();
  if (auto order = dyn_cast<ir::SortOp>(declaration)) {
    sort = order;
    indexMask = e.i32(-1) >> leadingZeros(Span(e, sort.getSource()).end | 1);
    // A long sort moves the entries between the two halves of its array, which
    // therefore has room for 2 entries for each of the workspace's slots.
    Type score = op.getType().getScoreType();
    staged = schedule.getLongSorts()
                 ? EntryArray(e, 2, score, Memory::Slots)
                 : EntryArray(e, capacity, score,
                              schedule.getGrid() ? Memory::Workspace
                                                 : Memory::Shared);
  } else {
    expand = cast<ir::ExpandOp>(declaration);
    Value dynamic = expand.getDynamicFactor();
    factor = dynamic ? signedMax(e(dynamic), 1) : e.i32(*expand.getFactor());
    length = widths[0] / factor;
  }
  if (sort)
    isStaged =
        length <= limitCapacity(e, schedule.getLongSorts() ? e.emit<SlotsOp>()
                                                           : e.i32(capacity));
}

Expr Sink::columnOf(Expr slot) { return expand ? slot * factor : slot; }

//===----------------------------------------------------------------------===//
// Appending
//===----------------------------------------------------------------------===//

void Sink::write(Expr slot, Entry entry, bool exclusive) {
  if (!expand)
    return writeColumn(slot, entry, exclusive);
  e.loop(e.i32(0), factor, 1, [&](Expr part) {
    writeColumn(columnOf(slot) + part,
                {entry.score, entry.index * factor + part}, exclusive);
  });
}

void Sink::writeColumn(Expr column, Entry entry, bool exclusive) {
  Exprs elements = e.evaluate(op.getRegion(), entry.score, entry.index);
  for (auto [i, output] : llvm::enumerate(op.getOutputs()))
    e.when(i == 0 ? e.boolean(true) : column < widths[i],
           [&] { storeElement(elements[i], output, row, column, exclusive); });
}

void Sink::put(Expr slot, Entry entry, bool exclusive) {
  auto stage = [&] {
    EntryArray list = staged.in(Team(e).leader());
    exclusive ? list.storeExclusive(slot, entry) : list.store(slot, entry);
  };
  e.when(slot < length, [&] {
    if (!sort)
      return write(slot, entry, exclusive);
    e.when(isStaged, stage, [&] {
      Expr index = entry.index.resize(e(op.getPadding()[0]).getWidth());
      GlobalStoreOp::create(e, index, op.getOutputs()[0], row, columnOf(slot),
                            exclusive);
    });
  });
}

//===----------------------------------------------------------------------===//
// Closing
//===----------------------------------------------------------------------===//

Expr Sink::rankOf(Entry entry) {
  Expr key = e.evaluate(sort.getRegion(), entry.score, entry.index)[0];
  unsigned width = ir::getRankType(key.getType()).getIntOrFloatBitWidth();
  Expr place =
      (sort.getTies() == ir::End::Low ? entry.index : ~entry.index) & indexMask;
  return (key.resize(width) << popCount(indexMask).resize(width)) |
         place.resize(width);
}

void Sink::sortInPlace(Expr size) {
  Span span(e, sort.getSource());
  Value output = op.getOutputs()[0];
  auto indexIn = [&](Expr slot) {
    return e.emit<GlobalLoadOp>(output, row, columnOf(slot));
  };
  auto entryOf = [&](Expr index) { return span.read(index.resize(32)).entry; };
  emitSortInPlace(size, [&](Expr i, Expr j) {
    Expr a = indexIn(i), b = indexIn(j);
    e.when(rankOf(entryOf(b)) < rankOf(entryOf(a)), [&] {
      GlobalStoreOp::create(e, b, output, row, columnOf(i),
                            /*exclusive=*/false);
      GlobalStoreOp::create(e, a, output, row, columnOf(j),
                            /*exclusive=*/false);
    });
  });
  Team(e).forEach(0, size,
                  [&](Expr slot) { write(slot, entryOf(indexIn(slot))); });
}

void Sink::pad(Expr begin) {
  Expr widest = widths[0];
  for (Expr width : widths)
    widest = max(widest, width);
  Team(e).forEach(begin, widest, [&](Expr column) {
    Exprs elements = e.wrap(op.getPadding());
    if (expand) {
      Expr from = e(expand.getFrom()), to = e(expand.getTo());
      Expr inTail = signedLess(from, to) & (column - begin < to - from);
      Exprs tail =
          e.evaluate(op.getRegion(), e.constant(op.getType().getScoreType(), 0),
                     from + (column - begin));
      for (auto [element, ofTail] : llvm::zip(elements, tail))
        element = select(inTail, ofTail, element);
    }
    for (auto [i, output] : llvm::enumerate(op.getOutputs()))
      e.when(column < widths[i], [&] {
        storeElement(elements[i], output, row, column,
                     /*exclusive=*/true);
      });
  });
}

void Sink::sortStaged(Expr size) {
  emitSort(
      size, staged, [&](Entry entry) { return rankOf(entry); },
      [&](Entry entry, Expr place) { write(place, entry); },
      sort.getDistinct());
}

void Sink::close() {
  Team team(e);
  bool sortsTogether =
      sort && team.isGrid() && !team.isCpu() && team.schedule().getLongSorts();
  e.setLoc(op.getLoc());
  team.onLeader([&] {
    Expr size = cursor.get();
    pad(columnOf(size));
    if (!sort)
      return;
    e.setLoc(sort.getLoc());
    e.when(
        isStaged, [&] { sortsTogether ? void() : sortStaged(size); },
        [&] { sortInPlace(size); }, Likely::Then);
  });
  // The leader may have appended entries by itself, so only its cursor is sure
  // to be right.
  if (sortsTogether)
    e.when(
        isStaged, [&] { sortStaged(team.fromLeader(cursor.get())); }, nullptr,
        Likely::Then);
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

namespace {
/// Lowers a sink together with its users, which all share its state.
struct SinkPattern : OpConversionPattern<ir::SinkOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(ir::SinkOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto closes =
        llvm::filter_to_vector(op->getUsers(), llvm::IsaPred<CloseOp>);
    for (Operation *close : closes)
      if (closes.size() > 1 || close->getBlock() != op->getBlock())
        return close->emitOpError(
            "must close its sink once, outside any branch or loop");

    Emitter e(op);
    Sink sink(e, op);
    SmallVector<Operation *> users(op->getUsers());
    for (Operation *user : users) {
      e.moveTo(user);
      TypeSwitch<Operation *>(user)
          .Case([&](CursorOp cursor) {
            rewriter.replaceAllUsesWith(cursor, sink.getCursor());
          })
          .Case([&](ir::CommitOp commit) { sink.commit(e(commit.getCount())); })
          .Case([&](PutOp put) {
            sink.put(e(put.getSlot()), {e(put.getScore()), e(put.getIndex())},
                     put.getExclusive());
          });
    }
    if (!closes.empty())
      e.moveTo(closes.front());
    else
      e.setInsertionPointToEnd(op->getBlock());
    sink.close();

    for (Operation *user : users)
      rewriter.eraseOp(user);
    rewriter.eraseOp(op);
    return success();
  }
};

struct ExpandSinksPass : simt::impl::ExpandSinksPassBase<ExpandSinksPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<SinkPattern>(&getContext());
    ConversionTarget target(getContext());
    target.addIllegalOp<ir::SinkOp, ir::SortOp, ir::ExpandOp, ir::CommitOp,
                        CloseOp, CursorOp, PutOp>();
    if (failed(requireConverted(getOperation())) ||
        failed(applyPatterns(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
