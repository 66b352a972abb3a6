#include "Buffer.h"

#include "topk/Support/Target.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// Shared memory holds fewer entries than this many bits can count.
constexpr int kEndBits = 16;

Buffer::Buffer(Emitter &e, ir::CompactOp op) : e(&e) {
  Team team(e);
  int64_t size = team.schedule().getCapacity();
  if (std::optional<uint32_t> expected = op.getExpect())
    size = std::min<int64_t>(size, *expected);
  entries = EntryArray(e, team.isDistributed() ? size + size % 2 : size,
                       op.getType().getScoreType());
  counter = team.zeros(1, e.getI32Type());
  capacity = limitCapacity(e, size);
  if (team.isDistributed())
    ends = team.allocate(team.lanes(), e.getI32Type());
}

Buffer::Buffer(Emitter &e, Value set) : e(&e) {
  auto op = set.getDefiningOp<CachedOp>();
  entries = EntryArray(e, op.getWords(), op.getType().getScoreType());
  counter = Array(e, op.getCounter());
  ends = Array(e, op.getEnds());
  capacity = e(op.getCapacity());
  own = e(op.getSize());
  total = e(op.getTotal());
  fits = e(op.getValid());
}

void Buffer::add(Entry entry) const {
  emitAppend(*e, counter, capacity,
             [&](Expr slot) { entries.storeExclusive(slot, entry); });
}

void Buffer::close() {
  total = own = counter[0];
  if (isDistributed())
    countBlocks();
  fits = total <= capacity;
}

void Buffer::trace() const { TraceBufferOp::create(*e, total, fits); }

void Buffer::refill(Expr complete, Expr keep, Value extra) {
  Exprs counts = e->choose(
      complete, [&]() -> Exprs { return {total, own}; },
      [&]() -> Exprs {
        e->when(~keep, [&] { ClearOp::create(*e, counter.getValue()); });
        emitSweep(*e, extra, [&](Entry entry) { add(entry); });
        close();
        return {total, own};
      },
      Likely::Then);
  total = counts[0];
  own = counts[1];
  fits = total <= capacity;
}

void Buffer::countBlocks() {
  Team team(*e);
  // The leader will read entries in pairs, so the last may need a partner.
  team.step([&](const Thread &thread) {
    e->when((thread.id == 0) & (own < entries.capacity()),
            [&] { entries.storeExclusive(own, entries.blank()); });
  });
  total = team.acrossBlocks(
      counter, {e->i32(0)}, [&](const Thread &thread, size_t, Expr count) {
        Expr pairs = select(thread.lane() != 0, (count + 1) / 2, 0);
        ends.store(thread.lane(), thread.warpScan((pairs << kEndBits) + count,
                                                  kMaxClusterSize));
        return thread.warpReduce(Combiner::Add, count);
      })[0];
}

namespace {
/// Two neighbouring entries on their way to the leader.
struct Pair {
  /// Where the first goes, and where the entries of its block end.
  Expr slot, end;
  /// The score and the index of each.
  Exprs fields;
};
} // namespace

/// The leader reads, since stores to it would need a far slower barrier. Such a
/// read costs nearly the same at any width, so each takes two entries.
void Buffer::gather() {
  if (!isDistributed())
    return;
  constexpr int64_t kDepth = 2;
  constexpr int64_t kEndMask = (1 << kEndBits) - 1;
  auto fetch = [&](Expr pair, Expr pairs) -> Pair {
    Expr last = (min(pair, pairs - 1) << kEndBits) | kEndMask,
         block = e->i32(0);
    for (int half = kMaxClusterSize / 2; half != 0; half /= 2)
      block = select(ends[block + (half - 1)] <= last, block + half, block);
    Expr before = ends[block - 1], theirs = (pair - (before >> kEndBits)) * 2;
    auto fields = [](Entry a, Entry b) -> Exprs {
      return {a.score, a.index, b.score, b.index};
    };
    EntryArray remote = entries.in(block);
    return {(before & kEndMask) + theirs, ends[block] & kEndMask,
            e->choose(
                pair < pairs,
                [&] { return fields(remote[theirs], remote[theirs + 1]); },
                [&] { return fields(entries.blank(), entries.blank()); })};
  };
  Team team(*e);
  team.step([&](const Thread &thread) {
    Expr pairs = ends[kMaxClusterSize - 1] >> kEndBits;
    e->loop(thread.id, select(team.block() == 0, pairs, 0),
            kDepth * team.threads(), [&](Expr first) {
              SmallVector<Pair> fetched;
              for (int64_t i = 0; i < kDepth; ++i)
                fetched.push_back(fetch(first + i * team.threads(), pairs));
              for (const Pair &pair : fetched)
                for (int64_t i : {0, 1})
                  e->when(pair.slot + i < pair.end, [&] {
                    entries.storeExclusive(
                        pair.slot + i,
                        {pair.fields[2 * i], pair.fields[2 * i + 1]});
                  });
            });
  });
  own = total;
  ends = Array();
}

void Buffer::rankEach(OfEntry rankOf, AtPlace action) const {
  emitRankEach(
      total, std::min<int64_t>(entries.capacity(), ir::kMaxDirectEntries),
      [&](Expr slot) { return entries[slot]; }, rankOf, action);
}

Value Buffer::asSet(Value source) const {
  return CachedOp::create(*e, source, entries.getValue(), own, fits, total,
                          counter.getValue(), capacity, ends.getValue());
}
