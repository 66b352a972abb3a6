#include "Sink.h"

#include "Ranking.h"
#include "Sort.h"
#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

Sink::Sink(Emitter &e, ir::SinkOp op)
    : e(e), op(op), row(e.emit<ir::RowIndexOp>()), cursor(e.i32(0)) {
  for (Value output : op.getOutputs())
    widths.push_back(getRowWidth(e, output, row));
  length = widths[0];
}

void Sink::setOrder(ir::SortOp sortOp) {
  sort = sortOp;
  int capacity = Team(e).schedule().getSortCapacity();
  staged = EntryArray(e, capacity, op.getType().getScoreType());
  decideStaging();
}

void Sink::decideStaging() {
  isStaged = length <= limitCapacity(e, Team(e).schedule().getSortCapacity());
}

void Sink::setExpansion(ir::ExpandOp expandOp) {
  expand = expandOp;
  length = widths[0] / expand.getFactor();
  if (sort)
    decideStaging();
}

Expr Sink::columnOf(Expr slot) {
  return expand ? slot * expand.getFactor() : slot;
}

//===----------------------------------------------------------------------===//
// Appending
//===----------------------------------------------------------------------===//

void Sink::write(Expr slot, Entry entry, bool isFinal) {
  if (!expand)
    return writeColumn(slot, entry, isFinal);
  e.loop(e.i32(0), expand.getFactor(), 1, [&](Expr part) {
    writeColumn(columnOf(slot) + part,
                {entry.score, entry.index * expand.getFactor() + part},
                isFinal);
  });
}

void Sink::writeColumn(Expr column, Entry entry, bool isFinal) {
  Exprs elements = e.evaluate(op.getRegion(), entry.score, entry.index);
  for (auto [i, output] : llvm::enumerate(op.getOutputs()))
    e.when(i == 0 ? e.boolean(true) : column < widths[i],
           [&] { storeElement(elements[i], output, row, column, isFinal); });
}

void Sink::put(Expr slot, Entry entry, bool isFinal) {
  auto stage = [&] {
    EntryArray list = staged.in(Team(e).leader());
    isFinal ? list.storeClaimed(slot, entry) : list.store(slot, entry);
  };
  e.when(slot < length, [&] {
    if (!sort)
      return write(slot, entry, isFinal);
    e.when(isStaged, stage, [&] {
      Expr index = entry.index.resize(e(op.getPadding()[0]).getWidth());
      GlobalStoreOp::create(e, index, op.getOutputs()[0], row, columnOf(slot),
                            isFinal);
    });
  });
}

Consumer Sink::putEach(bool isFinal, const std::function<void(Expr)> &counted) {
  Expr first = cursor.get();
  Array counter = Array::zeros(e, 1, e.getI32Type());
  auto visit = [=, this](Entry entry) {
    put(first + counter.in(Team(e).leader()).add(0, e.i32(1)), entry, isFinal);
  };
  auto finish = [=, this] {
    Team team(e);
    counted(team.isCluster() ? team.combineBlocks(ir::Combiner::Add, counter)
                             : counter[0]);
  };
  return {visit, finish};
}

Consumer Sink::draft(const std::function<void(Expr)> &counted) {
  return putEach(/*isFinal=*/false, counted);
}

void Sink::commit(Expr count) { cursor.set(min(cursor.get() + count, length)); }

Consumer Sink::append(Value set) {
  if (!ir::isDense(set))
    return putEach(/*isFinal=*/true, [this](Expr count) { commit(count); });
  Expr first = cursor.get();
  Span span(e, set);
  return {[=, this](Entry entry) {
            put(first + (entry.index - span.begin), entry);
          },
          [=, this] { commit(span.end - span.begin); }};
}

void Sink::appendLowest(const Buffer &buffer, Expr n,
                        function_ref<Expr(Entry)> rankOf) {
  Expr first = cursor.get();
  rankEach(buffer.entries, buffer.total, rankOf, [&](Entry entry, Expr place) {
    e.when(place < n, [&] { put(first + place, entry); });
  });
  cursor.set(min(first + min(n, buffer.total), length));
}

//===----------------------------------------------------------------------===//
// Closing
//===----------------------------------------------------------------------===//

Expr Sink::rankOf(Entry entry) {
  Expr key = e.evaluate(sort.getRegion(), entry.score, entry.index)[0];
  return e.emit<ir::RankOp>(key, entry.index, sort.getTies());
}

void Sink::sortInPlace(Expr size) {
  Span span(e, sort.getSource());
  Value output = op.getOutputs()[0];
  auto indexIn = [&](Expr slot) {
    return e.emit<GlobalLoadOp>(output, row, columnOf(slot));
  };
  auto entryOf = [&](Expr index) { return span.read(index.resize(32)).entry; };
  sortingNetwork(size, [&](Expr i, Expr j) {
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

void Sink::close() {
  e.setLoc(op.getLoc());
  Expr size = cursor.get();
  pad(columnOf(size));
  if (!sort)
    return;
  e.setLoc(sort.getLoc());
  e.when(
      isStaged,
      [&] {
        sortEntries(
            staged, size, [&](Entry entry) { return rankOf(entry); },
            [&](Entry entry, Expr place) { write(place, entry); });
      },
      [&] { sortInPlace(size); });
}
