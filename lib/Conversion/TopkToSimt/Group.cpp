// Lists a set by bin, as one pass of a stable radix sort does. Each warp takes
// a *stretch* of adjacent indices, and counts its entries in each bin. Sums
// over the earlier warps, blocks and bins then tell it where those entries go,
// and it reads its stretch again, in order, to put them there.

#include "Lowerings.h"
#include "Table.h"

#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Simt/Utils/LaneValues.h"
#include "topk/Dialect/Simt/Utils/Scan.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// The warps of a block that take a stretch. Each needs a counter for every
/// bin, and together they get the memory of a buffer, but one always works.
static int64_t countWorkingWarps(const Team &team, int64_t bins) {
  constexpr int64_t kWordsPerEntry = 2;
  int64_t room = kWordsPerEntry * team.schedule().getCapacity() / bins;
  return std::clamp<int64_t>(room, 1, team.warps());
}

/// How many of some lanes, each a bit, come before the thread's.
static Expr countEarlier(const Thread &thread, Expr lanes) {
  return popCount(lanes & ((lanes.like(1) << thread.lane()) - 1));
}

namespace {
class Grouping {
public:
  Grouping(Emitter &e, ir::GroupOp op);

  Exprs run();

private:
  /// Offsets into the span.
  struct Stretch {
    Expr begin, end;
  };
  /// What a lane has read. The bin is `bins` if it has nothing to list.
  struct Item {
    Expr bin;
    Exprs elements;
  };

  Stretch getStretch(const Thread &thread) const;
  Exprs load(const Thread &thread, Stretch stretch, int64_t depth) const;
  Item toItem(Expr score, Expr offset, Expr end) const;
  void forBatches(const Thread &thread, const Exprs &firstScores,
                  function_ref<void(ArrayRef<Item>)> visit) const;

  void pad(const Thread &thread) const;
  void write(const Item &item, Expr firstBlock, Expr place) const;

  Expr counterOf(const Thread &thread, Expr bin) const {
    return thread.warp() * (bins + 1) + bin;
  }
  Expr scanWarps(Expr bin) const;
  Expr takePlace(const Thread &thread, Expr bin, Expr equal) const;

  Sums listByCounting() const;
  Expr listByComparing() const;

  Emitter &e;
  Team team;
  mutable ir::GroupOp op;
  Span span;
  Expr size;
  int64_t bins, warps;
  Expr blockSize;
  /// For each working warp, a counter for each bin and a spare one.
  Array counters;
};
} // namespace

Grouping::Grouping(Emitter &e, ir::GroupOp op)
    : e(e), team(e), op(op), span(e, op.getSource()),
      size(span.end - span.begin), bins(op.getBins()),
      warps(countWorkingWarps(team, bins)),
      blockSize(
          signedMin(signedMax(e(op.getBlockSize()), 1), ir::kMaxGroupBlock)),
      counters(team.zeros(llvm::alignTo(warps * (bins + 1), kVectorBytes / 4),
                          e.getI32Type())) {}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

Grouping::Stretch Grouping::getStretch(const Thread &thread) const {
  int64_t lanes = team.lanes();
  Expr stretches = team.blocks() * warps, warp = thread.uniformWarp();
  Expr length = ((size + stretches - 1) / stretches + (lanes - 1)) & -lanes;
  Expr begin = (team.block() * warps + warp) * length;
  return {begin, select(warp < warps, min(begin + length, size), 0)};
}

/// The root's scores at the start of a stretch, `depth` for each lane. Nothing
/// here waits for them.
Exprs Grouping::load(const Thread &thread, Stretch stretch,
                     int64_t depth) const {
  Span root(e, span.root);
  auto read = [&] {
    Exprs scores;
    for (int64_t i = 0; i < depth; ++i) {
      Expr offset = stretch.begin + thread.lane() + i * thread.lanes;
      scores.push_back(
          root.read(span.begin + min(offset, stretch.end - 1)).entry.score);
    }
    return scores;
  };
  Type type = cast<ir::SetType>(span.root.getType()).getScoreType();
  return e.choose(stretch.begin < stretch.end, read,
                  [&] { return Exprs(depth, e.constant(type, 0)); });
}

Grouping::Item Grouping::toItem(Expr score, Expr offset, Expr end) const {
  auto [kept, entry] = span.view(score, span.begin + offset);
  Exprs yielded = e.evaluate(op.getRegion(), entry.score, entry.index);
  return {select(kept & (offset < end), min(yielded[0], bins), bins),
          Exprs(llvm::drop_begin(yielded))};
}

/// Calls `visit` on each batch of the warp's stretch, with all of its lanes.
/// The indices rise from lane to lane, and then from item to item.
void Grouping::forBatches(const Thread &thread, const Exprs &firstScores,
                          function_ref<void(ArrayRef<Item>)> visit) const {
  Stretch stretch = getStretch(thread);
  int64_t depth = std::ssize(firstScores);
  // The state is a batch's scores, and then its first offset.
  Exprs start = firstScores;
  start.push_back(stretch.begin);
  e.loopWhile(
      start, [&](const Exprs &state) { return state.back() < stretch.end; },
      [&](const Exprs &state) {
        Expr later = state.back() + depth * thread.lanes;
        Exprs next = load(thread, {later, stretch.end}, depth);
        next.push_back(later);
        SmallVector<Item> batch;
        for (int64_t i = 0; i < depth; ++i)
          batch.push_back(
              toItem(state[i], state.back() + thread.lane() + i * thread.lanes,
                     stretch.end));
        visit(batch);
        return next;
      });
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

/// Fills the whole of each row, which the entries then overwrite. That is less
/// work than finding the gaps, and can be done while the scores arrive.
void Grouping::pad(const Thread &thread) const {
  constexpr int kDepth = 4;
  Expr row = e.emit<ir::RowIndexOp>();
  for (auto [output, padding] : llvm::zip(op.getOutputs(), op.getPadding())) {
    Share share = team.shareOf(getRowWidth(e, output, row), kDepth);
    e.loop(share.firstOf(thread), share.end, share.batchStep, [&](Expr first) {
      for (int i = 0; i < kDepth; ++i) {
        Expr column = addWithoutWrap(first, e.i32(i * share.itemStep));
        e.when(column < share.end, [&] {
          storeElement(e(padding), output, row, column, /*exclusive=*/false);
        });
      }
    });
  }
}

/// Writes the entry that has a place in the bin that starts at `firstBlock`.
void Grouping::write(const Item &item, Expr firstBlock, Expr place) const {
  Expr row = e.emit<ir::RowIndexOp>(), block = place / blockSize;
  size_t lists = op.getOutputs().size() - op.getHeads();
  for (auto [i, output] : llvm::enumerate(op.getOutputs())) {
    Expr column =
        i < lists ? firstBlock * blockSize + place : firstBlock + block;
    Expr writes = (item.bin < bins) & (column < getRowWidth(e, output, row));
    e.when(i < lists ? writes : writes & (block * blockSize == place), [&] {
      storeElement(item.elements[i], output, row, column, /*exclusive=*/true);
    });
  }
}

//===----------------------------------------------------------------------===//
// Finding the places
//===----------------------------------------------------------------------===//

/// Replaces each warp's count in a bin with that of the earlier warps, and
/// gives the block's.
Expr Grouping::scanWarps(Expr bin) const {
  Exprs counts;
  for (int64_t warp = 0; warp < warps; ++warp)
    counts.push_back(counters[bin + warp * (bins + 1)]);
  Expr sum = e.i32(0);
  for (int64_t warp = 0; warp < warps; ++warp) {
    counters.store(bin + warp * (bins + 1), sum);
    sum = sum + counts[warp];
  }
  return sum;
}

/// The block's earlier entries in the lane's bin, which the lanes `equal`
/// share. The last of those advances the counter for all. No lane goes on
/// before it has the old value, so a warp adds in the order of its items.
Expr Grouping::takePlace(const Thread &thread, Expr bin, Expr equal) const {
  Expr last = bitWidth(equal) - 1, earlier = countEarlier(thread, equal);
  Expr old = e.choose(
      thread.lane() == last,
      [&]() -> Exprs {
        return {counters.add(counterOf(thread, bin), earlier + 1)};
      },
      [&]() -> Exprs { return {e.i32(0)}; })[0];
  return thread.readLane(old, last) + earlier;
}

/// Gives the running totals of the bins' blocks.
Sums Grouping::listByCounting() const {
  span.countRead();
  Exprs firstScores = team.compute([&](const Thread &thread) {
    Exprs scores = load(thread, getStretch(thread), team.schedule().getLoads());
    pad(thread);
    forBatches(thread, scores, [&](ArrayRef<Item> batch) {
      for (const Item &item : batch)
        counters.add(counterOf(thread, item.bin), e.i32(1));
    });
    return scores;
  });

  Type word = e.getI32Type();
  Totals blocks = team.zeroTotals(padBins(team, bins), word);
  Array inEarlierBlocks =
      team.isDistributed() ? team.allocate(bins, word) : Array();
  team.scanBlocks(
      bins, [&](Expr bin) { return scanWarps(bin); },
      [&](Expr bin, Expr earlier, Expr total) {
        blocks.store(bin, (total + blockSize - 1) / blockSize);
        if (team.isDistributed())
          inEarlierBlocks.store(bin, earlier);
      });
  Sums sums = Sums::scan(e, blocks, bins);

  span.countRead();
  team.step([&](const Thread &thread) {
    forBatches(thread, firstScores, [&](ArrayRef<Item> batch) {
      // Only the counters make an item wait for the one before it, so all else
      // is done for the whole batch at once.
      Exprs equal, firstBlocks, places;
      for (const Item &item : batch) {
        Expr bin = min(item.bin, bins - 1);
        firstBlocks.push_back(sums.before(bin));
        places.push_back(team.isDistributed() ? inEarlierBlocks[bin]
                                              : e.i32(0));
        equal.push_back(LaneValues(thread, item.bin, bins).findEqual());
      }
      for (auto [item, lanes, place] : llvm::zip(batch, equal, places))
        place = place + takePlace(thread, item.bin, lanes);
      for (auto [item, first, place] : llvm::zip(batch, firstBlocks, places))
        write(item, first, place);
    });
  });
  return sums;
}

/// For a span with at most an index for each lane, where the work on every bin
/// would take most of the time. Gives the blocks, which each warp counts for
/// itself.
Expr Grouping::listByComparing() const {
  span.countRead();
  Exprs found = team.compute([&](const Thread &thread) -> Exprs {
    Expr score = load(thread, {e.i32(0), size}, /*depth=*/1)[0];
    pad(thread);
    Expr bin = toItem(score, thread.lane(), size).bin;
    LaneValues all(thread, bin, bins);
    Expr place = countEarlier(thread, all.findEqual());
    Expr heads =
        thread.ballot((bin < bins) & (place / blockSize * blockSize == place));
    return {score, popCount(heads & all.findLower()), place, popCount(heads)};
  });
  team.step([&](const Thread &thread) {
    write(toItem(found[0], thread.id, size), found[1], found[2]);
  });
  return found[3];
}

Exprs Grouping::run() {
  auto toSlots = [&](Expr blocks) {
    return min(blocks * blockSize, INT32_MAX);
  };
  Table starts(e, op.getStarts().getType());
  bool needsStarts = !op.getStarts().use_empty();
  auto byCounting = [&]() -> Exprs {
    Sums sums = listByCounting();
    if (needsStarts)
      team.forEach(0, bins + 1, [&](Expr bin) {
        starts.store(bin, toSlots(sums.before(bin)));
      });
    return {sums.upTo(e.i32(bins - 1))};
  };
  // A schedule with more working warps is for longer rows.
  bool mayCompare = warps == 1 && !team.isDistributed() && !needsStarts;
  Expr blocks = e.choose(
      mayCompare ? size <= team.lanes() : e.boolean(false),
      [&]() -> Exprs { return {listByComparing()}; }, byCounting)[0];
  return {toSlots(blocks), e(starts.asValue())};
}

Exprs simt::lowerGroup(Emitter &e, ir::GroupOp op) {
  return Grouping(e, op).run();
}
