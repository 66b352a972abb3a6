#include "Table.h"

#include "Buffer.h"
#include "Lowerings.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

static Array allocateWords(Emitter &e, ir::TableType type, bool isFull) {
  Type word = TableOp::getWordType(type);
  int64_t perVector = kVectorBytes * 8 / word.getIntOrFloatBitWidth();
  int64_t size = llvm::divideCeilSigned(type.getSize(), perVector) * perVector;
  Team team(e);
  return isFull && !team.isDistributed() ? team.allocate(size, word)
                                         : team.zeros(size, word);
}

Table::Table(Emitter &e, ir::TableType type, bool isFull)
    : e(&e), type(type), words(allocateWords(e, type, isFull)) {}

void Table::store(Expr index, Expr element) const {
  unsigned width = words.getType().getElementType().getIntOrFloatBitWidth();
  e->when(index < type.getSize(),
          [&] { words.storeExclusive(index, element.bits().resize(width)); });
}

void Table::share(Expr inEachBlock) {
  words = Team(*e).sumBlocksUnless(inEachBlock, words, type.getSize());
}

Expr Table::operator[](Expr index) const {
  Type element = type.getElementType();
  return words[index].resize(element.getIntOrFloatBitWidth()).bitcast(element);
}

Value Table::asValue() const {
  return TableOp::create(*e, type, words.getValue());
}

bool simt::fillsTable(Emitter &e, Value set, ir::TableType type) {
  if (!ir::isDense(set))
    return false;
  Span span(e, set);
  return isZeroInteger(Value(span.begin)) && span.knownSize() >= type.getSize();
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
  Array counter = Team(e).makeCounter();
  emitSweep(e, op.getSource(), [&](Entry entry) {
    emitAppendOnLeader(e, counter, [&](Expr slot) { list.store(slot, entry); });
  });
  list.scores.share(e.boolean(false));
  list.indices.share(e.boolean(false));
  return list;
}

Exprs simt::lowerArrange(Emitter &e, ir::ArrangeOp op) {
  int64_t size = op.getScores().getType().getSize();
  bool isFull = getConstantIntValue(op.getCount()) == size &&
                fillsTable(e, op.getSource(), op.getScores().getType());
  // Many programs read only one of the two tables.
  auto makeIfUsed = [&](TypedValue<ir::TableType> result) {
    return result.use_empty()
               ? std::nullopt
               : std::optional(Table(e, result.getType(), isFull));
  };
  std::optional<Table> scores = makeIfUsed(op.getScores()),
                       indices = makeIfUsed(op.getIndices());
  Expr count = min(e(op.getCount()), size);
  auto rankOf = asFunction(op.getRegion());
  auto put = [&](Entry entry, Expr place) {
    e.when(place < count, [&] {
      if (scores)
        scores->store(place, entry.score);
      if (indices)
        indices->store(place, entry.index);
    });
  };
  auto collectAndRank = [&] {
    List list = collect(e, op);
    auto entryAt = [&](Expr slot) {
      return Entry{list.scores[slot], list.indices[slot]};
    };
    emitRankEach(count, size, entryAt, rankOf, put);
  };
  Value base = ir::getBaseSet(op.getSource());
  e.when(
      e(op.getDirect()),
      [&] {
        placeLowest(base.getDefiningOp<CachedOp>() ? base : op.getSource(),
                    count, op.getRegion(), put);
      },
      collectAndRank, Likely::Then);
  return {e(scores ? scores->asValue() : Value()),
          e(indices ? indices->asValue() : Value())};
}
