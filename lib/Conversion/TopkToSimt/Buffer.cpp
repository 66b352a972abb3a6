#include "Buffer.h"

#include "topk/Support/Target.h"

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
  // Ranks have a clear top bit, so the one past the end lies above them all.
  auto rankAt = [&](Expr slot) {
    return select(slot < size, rankOf((*this)[min(slot, size - 1)]), -1);
  };
  // How many of `lanes` lanes, from `first` on, have a rank below this one's.
  auto countBelow = [&](Expr own, Expr theirs, Expr first, int lanes) {
    Expr below = e.i32(0);
    for (int i = 0; i < lanes; ++i)
      below = below + (warp::read(theirs, first + i) < own).resize(32);
    return below;
  };

  if (team.warps() >= 8) {
    // With warps to spare, each compares all the entries with a few.
    constexpr int kFew = 8;
    Array places = Array::zeros(e, ir::kMaxDirectEntries, e.getI32Type());
    team.step([&](const Thread &thread) {
      e.loop(thread.warp() * kFew, size, team.warps() * kFew, [&](Expr first) {
        Expr theirs = rankAt(first + thread.lane());
        e.loop(e.i32(0), size, kWarpSize, [&](Expr chunk) {
          Expr slot = chunk + thread.lane();
          places.add(slot, countBelow(rankAt(slot), theirs, e.i32(0), kFew));
        });
      });
    });
    return team.forEach(0, size,
                        [&](Expr slot) { body((*this)[slot], places[slot]); });
  }

  constexpr int kUnroll = 4;
  team.step([&](const Thread &thread) {
    e.loop(thread.id - thread.lane(), size, team.threads(), [&](Expr first) {
      Expr slot = first + thread.lane(), own = rankAt(slot);
      Variable below(e.i32(0));
      e.loop(e.i32(0), size, kWarpSize, [&](Expr chunk) {
        Expr theirs = e.choose(
            chunk == first, [&]() -> Exprs { return {own}; },
            [&]() -> Exprs { return {rankAt(chunk + thread.lane())}; })[0];
        e.loop(e.i32(0), min(size - chunk, kWarpSize), kUnroll, [&](Expr lane) {
          below.set(below.get() + countBelow(own, theirs, lane, kUnroll));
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
    starts = Array::allocate(*e, kWarpSize, e->getI32Type());
    total = Team(*e).acrossBlocks(
        counter, e->i32(0), [&](const Thread &thread, Expr count) -> Exprs {
          starts.store(thread.lane(),
                       warp::inclusiveSum(thread, count) - count);
          return {warp::reduce(Combiner::Add, count)};
        })[0];
  }
  fits = total <= capacity;
}

/// The leader reads, since stores to it would need a far slower barrier.
void Buffer::gather() {
  if (!distributed)
    return;
  constexpr int64_t kDepth = 4;
  Team team(*e);
  auto fetch = [&](Expr slot) {
    Expr block = e->i32(0);
    for (int half = kMaxClusterSize / 2; half != 0; half /= 2)
      block = select(starts[block + half] <= slot, block + half, block);
    Expr theirs = slot - starts[block];
    return e->choose(
        slot < total,
        [&]() -> Exprs {
          Entry entry = entries.in(block)[theirs];
          return {entry.score, entry.index};
        },
        [&]() -> Exprs {
          return {e->constant(entries.scores.getType().getElementType(), 0),
                  e->i32(0)};
        });
  };
  team.step([&](const Thread &thread) {
    Expr end = select(team.block() == 0, total, 0);
    e->loop(own + thread.id, end, kDepth * team.threads(), [&](Expr first) {
      SmallVector<Exprs> fetched;
      for (int64_t i = 0; i < kDepth; ++i)
        fetched.push_back(fetch(first + i * team.threads()));
      for (int64_t i = 0; i < kDepth; ++i) {
        Expr slot = first + i * team.threads();
        e->when(slot < total, [&] {
          entries.storeClaimed(slot, {fetched[i][0], fetched[i][1]});
        });
      }
    });
  });
  own = total;
  distributed = false;
}

Value Buffer::asSet(Value source) const {
  return CachedOp::create(*e, source, entries.scores.getValue(),
                          entries.indices.getValue(), own, fits);
}
