#include "TableIndex.h"

#include "topk/Dialect/Simt/Utils/Team.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

namespace {
/// The table's indices, grouped by the hash of their elements. A group is a
/// *bucket*, and most are empty.
class TableIndex {
public:
  TableIndex(Emitter &e, TableOp table);

  Expr find(Expr value) const;
  Expr mayFind(Expr value) const { return buckets[bucketOf(value)] != 0; }

private:
  /// A bucket's word holds where its indices begin, and in the bits from here
  /// up where they end. No table is too long for that.
  static constexpr int kEndShift = 16;
  static constexpr int64_t kBeginMask = (1 << kEndShift) - 1;

  Expr bucketOf(Expr value) const;
  Expr search(Expr word, Expr value) const;
  void forEachListed(function_ref<void(Expr index, Expr bucket)> body) const;

  Emitter &e;
  Team team;
  int64_t size;
  Array elements, buckets, indices;
};
} // namespace

static int64_t countBuckets(int64_t size) {
  constexpr int64_t kPerElement = 16, kMostBuckets = 4096;
  return std::min<int64_t>(llvm::PowerOf2Ceil(size) * kPerElement,
                           kMostBuckets);
}

TableIndex::TableIndex(Emitter &e, TableOp table)
    : e(e), team(e), size(table.getType().getSize()),
      elements(e, table.getWords()),
      buckets(team.zeros(countBuckets(size), e.getI32Type())),
      indices(team.allocate(size, e.getI32Type())) {
  Array places = team.allocate(size, e.getI32Type());
  Array used = team.zeros(1, e.getI32Type());
  // Until its first index reserves room for all, a bucket's word counts them.
  forEachListed([&](Expr index, Expr bucket) {
    places.store(index, buckets.add(bucket, e.i32(1)));
  });
  forEachListed([&](Expr index, Expr bucket) {
    e.when(places[index] == 0, [&] {
      Expr count = buckets[bucket], begin = used.add(0, count);
      buckets.store(bucket, begin | ((begin + count) << kEndShift));
    });
  });
  forEachListed([&](Expr index, Expr bucket) {
    indices.store((buckets[bucket] & kBeginMask) + places[index], index);
  });
}

/// Multiplying by 2^32 over the golden ratio spreads runs of values evenly.
Expr TableIndex::bucketOf(Expr value) const {
  return (value * 0x9E3779B9) >> (32 - llvm::Log2_64(countBuckets(size)));
}

/// An element that equals the one before it is never the first of its value.
/// Leaving it out keeps a list's padding from filling one bucket.
void TableIndex::forEachListed(function_ref<void(Expr, Expr)> body) const {
  team.forEach(0, size, [&](Expr index) {
    Expr element = elements[index];
    e.when((index == 0) | (element != elements[max(index, 1) - 1]),
           [&] { body(index, bucketOf(element)); });
  });
}

Expr TableIndex::find(Expr value) const {
  Expr word = buckets[bucketOf(value)];
  return e.choose(
      word == 0, [&]() -> Exprs { return {e.i32(-1)}; },
      [&]() -> Exprs { return {search(word, value)}; })[0];
}

Expr TableIndex::search(Expr word, Expr value) const {
  Expr end = word >> kEndShift;
  return e.loopWhile(
      {word & kBeginMask, e.i32(-1)},
      [&](const Exprs &state) { return state[0] < end; },
      [&](const Exprs &state) -> Exprs {
        Expr index = indices[state[0]], lowest = state[1];
        return {state[0] + 1,
                select(elements[index] == value, min(lowest, index), lowest)};
      })[1];
}

void simt::expandFinds(TableOp table) {
  auto finds = llvm::filter_to_vector(table->getUsers(),
                                      llvm::IsaPred<ir::FindOp, MayFindOp>);
  if (finds.empty())
    return;
  Emitter e(table);
  TableIndex index(e, table);
  for (Operation *op : finds) {
    e.moveTo(op);
    auto find = dyn_cast<ir::FindOp>(op);
    Value found = find ? index.find(e(find.getValue()))
                       : index.mayFind(e(cast<MayFindOp>(op).getValue()));
    op->replaceAllUsesWith(ValueRange(found));
    op->erase();
  }
}
