#include "Buffer.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

//===----------------------------------------------------------------------===//
// EntryArray
//===----------------------------------------------------------------------===//

EntryArray::EntryArray(Emitter &e, int64_t capacity, Type scoreType)
    : scores(Array::allocate(e, std::max<int64_t>(capacity, 1), scoreType)),
      indices(Array::allocate(e, scores.getType().getSize(), e.getI32Type())) {}

EntryArray EntryArray::in(Value block) const {
  EntryArray result;
  result.scores = scores.in(block);
  result.indices = indices.in(block);
  return result;
}

void EntryArray::store(Expr slot, Entry entry) const {
  scores.store(slot, entry.score);
  indices.store(slot, entry.index);
}

void EntryArray::storeClaimed(Expr slot, Entry entry) const {
  scores.storeClaimed(slot, entry.score);
  indices.storeClaimed(slot, entry.index);
}

void EntryArray::rankEach(Expr size, function_ref<Expr(Entry)> rankOf,
                          function_ref<void(Entry, Expr)> body) const {
  Emitter &e = size.getEmitter();
  Team team(e);
  constexpr int kUnroll = 4;
  // Ranks have a clear top bit, so this one lies above them all.
  auto rankAt = [&](Expr slot) {
    return select(slot < size, rankOf((*this)[min(slot, size - 1)]), -1);
  };
  team.step([&](const Thread &thread) {
    e.loop(thread.id - thread.lane(), size, team.threads(), [&](Expr first) {
      Expr slot = first + thread.lane(), own = rankAt(slot);
      Variable below(e.i32(0));
      // The lanes rank 32 entries between them, and then show each other.
      e.loop(e.i32(0), size, kWarpSize, [&](Expr chunk) {
        Expr theirs = e.choose(
            chunk == first, [&]() -> Exprs { return {own}; },
            [&]() -> Exprs { return {rankAt(chunk + thread.lane())}; })[0];
        e.loop(e.i32(0), min(size - chunk, kWarpSize), kUnroll, [&](Expr lane) {
          for (int i = 0; i < kUnroll; ++i)
            below.set(below.get() +
                      (warp::read(theirs, lane + i) < own).resize(32));
        });
      });
      e.when(slot < size, [&] { body((*this)[slot], below.get()); });
    });
  });
}

//===----------------------------------------------------------------------===//
// Buffer
//===----------------------------------------------------------------------===//

Buffer::Buffer(Emitter &e, ir::CompactOp op) : e(&e) {
  Team team(e);
  int64_t size = team.schedule().getCapacity();
  if (std::optional<uint32_t> expected = op.getExpect())
    size = std::min<int64_t>(size, *expected);
  entries = EntryArray(e, size, op.getType().getScoreType());
  distributed = team.isCluster();
  counter = Array::zeros(e, 1, e.getI32Type());
  capacity = limitCapacity(e, size);
}

void Buffer::add(Entry entry) const {
  Expr slot = counter.add(0, e->i32(1));
  e->when(slot < capacity, [&] { entries.storeClaimed(slot, entry); });
}

void Buffer::close() {
  total = own = counter[0];
  if (distributed) {
    Team team(*e);
    Exprs sums = team.acrossBlocks(counter, e->i32(0), [&](const Thread &thread, Expr theirs) -> Exprs {
      return {warp::reduce(Combiner::Add, theirs),
              warp::reduce(Combiner::Add,
                           select(thread.lane() < team.block(), theirs, 0))};
    });
    total = sums[0];
    earlier = sums[1];
  }
  fits = total <= capacity;
}

void Buffer::gather() {
  if (!distributed)
    return;
  Team team(*e);
  team.forEach(0, select(team.block() != 0, own, 0), [&](Expr slot) {
    entries.in(team.leader()).storeClaimed(earlier + slot, entries[slot]);
  });
  own = total;
  distributed = false;
}

Value Buffer::asSet(Value source) const {
  return CachedOp::create(*e, source, entries.scores.getValue(),
                          entries.indices.getValue(), own, fits);
}
