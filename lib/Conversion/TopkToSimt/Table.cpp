#include "Table.h"

#include "Histogram.h"
#include "Ranking.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static Array allocateWords(Emitter &e, ir::TableType type) {
  Type word = TableOp::getWordType(type);
  int64_t perVector = kVectorBytes * 8 / word.getIntOrFloatBitWidth();
  return Array::zeros(
      e, llvm::divideCeilSigned(type.getSize(), perVector) * perVector, word);
}

Table::Table(Emitter &e, ir::TableType type)
    : e(&e), type(type), words(allocateWords(e, type)) {}

void Table::store(Expr index, Expr element) const {
  unsigned width = words.getType().getElementType().getIntOrFloatBitWidth();
  e->when(index < type.getSize(),
          [&] { words.storeClaimed(index, element.bits().resize(width)); });
}

void Table::share() {
  if (!Team(*e).isCluster())
    return;
  Array all = allocateWords(*e, type);
  forEachInCluster(
      *e, {words}, type.getSize(),
      [&](Expr index, const Exprs &theirs) { all.add(index, theirs[0]); });
  words = all;
}

Expr Table::operator[](Expr index) const {
  Type element = type.getElementType();
  return words[index].resize(element.getIntOrFloatBitWidth()).bitcast(element);
}

Value Table::asValue() const {
  return TableOp::create(*e, type, words.getValue());
}

namespace {
/// Entries by slot, as a table for each field.
struct List {
  List(Emitter &e, ir::ArrangeOp op)
      : scores(e, op.getScores().getType()),
        indices(e, op.getIndices().getType()) {}

  void store(Expr slot, Entry entry) const {
    scores.store(slot, entry.score);
    indices.store(slot, entry.index);
  }

  Table scores, indices;
};
} // namespace

/// Gives every block all of the op's entries, in no order.
static List collect(Emitter &e, ir::ArrangeOp op) {
  List list(e, op);
  Array counter = Array::zeros(e, 1, e.getI32Type());
  Type types[] = {op.getSource().getType().getScoreType(), e.getI32Type()};
  Value leader = Team(e).leader();
  e.fill<YieldOp>(SweepOp::create(e, op.getSource()).getRegion(), types,
                  [&](const Exprs &entry) {
                    list.store(counter.in(leader).add(0, e.i32(1)),
                               {entry[0], entry[1]});
                    return Exprs();
                  });
  list.scores.share();
  list.indices.share();
  return list;
}

std::array<Value, 2> simt::lowerArrange(Emitter &e, ir::ArrangeOp op,
                                        const Buffer &buffer) {
  List result(e, op);
  int64_t size = op.getScores().getType().getSize();
  Expr count = min(e(op.getCount()), size);
  auto rankOf = [&](Entry entry) {
    return e.evaluate(op.getRegion(), entry.score, entry.index)[0];
  };
  auto put = [&](Entry entry, Expr place) {
    e.when(place < count, [&] { result.store(place, entry); });
  };
  e.when(
      e(op.getDirect()),
      [&] { rankEach(buffer.entries, buffer.total, rankOf, put); },
      [&] {
        List list = collect(e, op);
        auto entryAt = [&](Expr slot) {
          return Entry{list.scores[slot], list.indices[slot]};
        };
        rankEach(size, op.getRankType(), entryAt, count, rankOf, put);
      });
  return {result.scores.asValue(), result.indices.asValue()};
}
