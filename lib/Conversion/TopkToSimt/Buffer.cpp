#include "Buffer.h"

#include "topk/Dialect/Topk/IR/Buffers.h"
#include "topk/Support/Target.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// The most entries that a grid moves to its first block. With more, the whole
/// team is quicker than that block alone.
constexpr int64_t kMostGatheredInGrid = 16384;

/// Whether an `if_fits` may move the set, or a refill of it, to one block.
static bool isGathered(Value set) {
  return llvm::any_of(set.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<ir::YieldOp>(user))
      return isGathered(user->getParentOp()->getResult(use.getOperandNumber()));
    if (auto refill = dyn_cast<ir::RefillOp>(user))
      return refill.getFirst() == use.get() && isGathered(refill);
    return isa<ir::IfFitsOp>(user);
  });
}

Buffer::Buffer(Emitter &e, ir::CompactOp op, Expr inEachBlock)
    : e(&e), inEachBlock(inEachBlock) {
  Team team(e);
  int64_t size = ir::getBufferSize(op);
  mirrors =
      team.isCluster() &&
      (!isZeroInteger(Value(inEachBlock)) ||
       (isHot(e.getBlock()) && ir::suitsMirroring(op) && !isGathered(op)));
  entries = EntryArray(e, size, op.getType().getScoreType());
  counter = team.zeros(1, e.getI32Type());
  capacity = limitCapacity(e, size);
  // A set that is never gathered needs no list, but `shares` must still mark it
  // as spread over a grid. One word does that, and has room for no entry.
  if (team.isGrid() && !isGathered(op))
    shares = team.allocateInWorkspace(1, e.getI32Type());
  else if (team.isGrid())
    shares = Array(e, EntryArray(e, std::min(size, kMostGatheredInGrid),
                                 entries.getScoreType(), Memory::Workspace)
                          .getValue());
  else if (team.isDistributed())
    shares = team.allocate(team.lanes(), e.getI32Type());
}

Buffer::Buffer(Emitter &e, Value set) : e(&e) {
  auto op = set.getDefiningOp<CachedOp>();
  entries = EntryArray(e, op.getWords(), op.getType().getScoreType());
  counter = Array(e, op.getCounter());
  shares = Array(e, op.getShares());
  capacity = e(op.getCapacity());
  own = e(op.getSize());
  total = e(op.getTotal());
  fits = e(op.getValid());
}

void Buffer::add(Entry entry) const {
  emitAppend(*e, counter, capacity,
             [&](Expr slot) { entries.storeExclusive(slot, entry); });
}

/// A team of one block skips the workspace. The tests for that are inside the
/// steps, here and in `close`. If they were branches around the steps, the
/// team's barrier would land in a branch, and `simt-insert-barriers` could not
/// count on it for later steps.
void Buffer::publish() {
  Team team(*e);
  if (team.isCluster() && isZeroInteger(Value(inEachBlock)))
    countCluster();
  if (!isInGrid())
    return;
  Expr hasOthers = team.blocks() > 1, found = counter[0];
  tally = team.zerosInWorkspace(2, e->getI32Type());
  Array start = team.allocate(1, e->getI32Type());
  team.step([&](const Thread &thread) {
    e->when(thread.id == 0, [&] {
      start.store(0, e->choose(
                         hasOthers,
                         [&]() -> Exprs { return {tally.add(0, found)}; },
                         [&]() -> Exprs { return {e->i32(0)}; })[0]);
      e->when(hasOthers & (found > capacity), [&] { tally.add(1, e->i32(1)); });
    });
  });
  EntryArray list = getList();
  if (list.capacity() == 0)
    return;
  // Copying now, in case the set is small, spares a second barrier if it is.
  Expr first = start[0];
  Expr isCopied =
      hasOthers & (found <= capacity) & (first + found <= list.capacity());
  team.forEach(0, select(isCopied, found, 0), [&](Expr slot) {
    list.storeExclusive(first + slot, entries[slot]);
  });
}

void Buffer::close() {
  own = counter[0];
  if (mirrors) {
    auto mirror = [&]() -> Exprs {
      if (!isZeroInteger(Value(inEachBlock)))
        countCluster();
      fetchEntries(total <= capacity);
      return {total};
    };
    own = e->choose(
        inEachBlock, [&]() -> Exprs { return {own}; }, mirror, Likely::Then)[0];
    shares = Array();
  }
  if (!isDistributed())
    total = own;
  if (!isInGrid()) {
    fits = total <= capacity;
    return;
  }
  Team team(*e);
  Exprs counts = team.compute([&](const Thread &) {
    return e->choose(
        team.blocks() > 1, [&]() -> Exprs { return {tally[0], tally[1] == 0}; },
        [&]() -> Exprs { return {own, own <= capacity}; });
  });
  total = counts[0];
  fits = counts[1];
}

Expr Buffer::fitsOneBlock() const {
  if (!isInGrid())
    return fits;
  return (total <= capacity) &
         ((Team(*e).blocks() == 1) | (total <= getList().capacity()));
}

void Buffer::trace() const { TraceBufferOp::create(*e, total, fits); }

void Buffer::refill(Expr complete, Expr keep, Value extra) {
  Exprs counts = e->choose(
      complete, [&]() -> Exprs { return {total, own, fits}; },
      [&]() -> Exprs {
        Team team(*e);
        inEachBlock = e->boolean(false);
        mirrors = team.isCluster() && !isDistributed();
        if (mirrors) {
          // All blocks hold the entries, which must be counted only once.
          shares = team.allocate(team.lanes(), e->getI32Type());
          team.forEach(0, 1, [&](Expr first) {
            counter.store(first, select(keep & (team.block() == 0), total, 0));
          });
        } else {
          e->when(~keep, [&] { ClearOp::create(*e, counter.getValue()); });
        }
        emitSweep(*e, extra, [&](Entry entry) { add(entry); });
        publish();
        close();
        return {total, own, fits};
      },
      Likely::Then);
  total = counts[0];
  own = counts[1];
  fits = isInGrid() ? counts[2] : total <= capacity;
}

void Buffer::countCluster() {
  total =
      (*e)(CountClusterOp::create(*e, counter.getValue(), shares.getValue()));
}

namespace {
/// Two neighbouring entries on their way to another block.
struct Pair {
  /// Where the first goes, and where the entries of its block end.
  Expr slot, end;
  /// The score and the index of each.
  Exprs fields;
};
} // namespace

/// Puts the other blocks' entries after this one's. It reads them, since stores
/// to another block would need a far slower barrier. Such a read costs nearly
/// the same at any width, so each takes two entries.
void Buffer::fetchEntries(Expr isWanted) const {
  constexpr int64_t kDepth = 2;
  constexpr int kHalfBits = CountClusterOp::kHalfBits;
  constexpr int64_t kLowHalf = (1 << kHalfBits) - 1;
  Team team(*e);
  // `ends` has, for each lane, the chunks up to the block of that number.
  auto fetch = [&](const Thread &thread, Expr ends, Expr chunk) -> Pair {
    Expr block = popCount(thread.ballot(ends <= chunk) &
                          ((1 << (kMaxClusterSize - 1)) - 1));
    Expr before = shares[block];
    Expr theirs =
        ((chunk - (before >> kHalfBits)) * thread.lanes + thread.lane()) * 2;
    Expr shift = select(block < team.block(), own, 0);
    Expr slot = (before & kLowHalf) + shift + theirs,
         end = select(block != team.block(),
                      (shares[block + 1] & kLowHalf) + shift, 0);
    auto fields = [](Entry a, Entry b) -> Exprs {
      return {a.score, a.index, b.score, b.index};
    };
    EntryArray remote = entries.in(block);
    // The slot after a block's last entry may be being written.
    auto fetchLast = [&] {
      return e->choose(
          slot < end, [&] { return fields(remote[theirs], entries.blank()); },
          [&] { return fields(entries.blank(), entries.blank()); });
    };
    return {slot, end,
            e->choose(
                slot + 1 < end,
                [&] { return fields(remote[theirs], remote[theirs + 1]); },
                fetchLast)};
  };
  team.step([&](const Thread &thread) {
    Expr chunks = shares[kMaxClusterSize] >> kHalfBits;
    Expr ends =
        shares[(thread.lane() & (kMaxClusterSize - 1)) + 1] >> kHalfBits;
    e->loop(
        thread.uniformWarp(), select(isWanted, chunks, 0),
        kDepth * team.warps(), [&](Expr first) {
          SmallVector<Pair> fetched;
          for (int64_t i = 0; i < kDepth; ++i)
            fetched.push_back(fetch(thread, ends, first + i * team.warps()));
          for (const Pair &pair : fetched)
            for (int64_t i : {0, 1})
              e->when(pair.slot + i < pair.end, [&] {
                entries.storeExclusive(pair.slot + i, {pair.fields[2 * i],
                                                       pair.fields[2 * i + 1]});
              });
        });
  });
}

void Buffer::gather() {
  Team team(*e);
  if (isInGrid()) {
    Expr count = select(team.blocks() > 1, total, 0);
    team.onLeader([&] { entries.copyFrom(getList(), e->i32(0), count); });
  } else if (isDistributed()) {
    fetchEntries(team.block() == 0);
  }
  own = total;
  shares = Array();
}

void Buffer::rankEach(OfEntry rankOf, AtPlace action) const {
  emitRankEach(
      total, std::min<int64_t>(entries.capacity(), ir::kMaxDirectEntries),
      [&](Expr slot) { return entries[slot]; }, rankOf, action);
}

Value Buffer::asSet(Value source) const {
  return CachedOp::create(*e, source, entries.getValue(), own, fits, total,
                          counter.getValue(), capacity, shares.getValue());
}
