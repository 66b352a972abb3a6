// How the blocks of a team combine what each has found. Those of a cluster read
// each other's shared memory, and those of a grid meet in the workspace.

#include "topk/Dialect/Simt/Utils/Team.h"
#include "topk/Support/Target.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

/// Reads of another block or of the workspace are slow. One warp makes them and
/// shares the result, which costs a barrier, but beats every warp making them.
Exprs Team::fetch(ArrayRef<Fetch> fetches) const {
  SmallVector<Array> results = llvm::map_to_vector(
      fetches, [&](const Fetch &fetch) { return allocate(1, fetch.type); });
  step([&](const Thread &thread) {
    for (size_t i = 0; i < results.size(); ++i) {
      // Different warps take the values, so that their reads overlap.
      Expr lane = thread.id - static_cast<int64_t>(i % warps()) * lanes();
      e.when(lane < lanes(), [&] {
        Expr value = fetches[i].compute(thread);
        e.when(lane == 0, [&] { results[i].store(0, value); });
      });
    }
  });
  return llvm::map_to_vector<4>(results,
                                [](const Array &array) { return array[0]; });
}

/// The value that a block of a cluster has in its own `array`.
static Expr readBlock(const Team &team, const Array &array, Expr block,
                      Expr otherwise) {
  return block.getEmitter().choose(
      block < team.blocks(), [&]() -> Exprs { return {array.in(block)[0]}; },
      [&]() -> Exprs { return {otherwise}; })[0];
}

Team::Fetch
Team::fromEachBlock(const Array &array,
                    std::function<Expr(const Thread &, Expr)> summarize) const {
  return {e.getI32Type(),
          [=, *this, summarize = std::move(summarize)](const Thread &thread) {
            return summarize(thread,
                             readBlock(*this, array, thread.lane(), e.i32(0)));
          }};
}

Array Team::publish(Expr value) const {
  Array array = isGrid() ? allocateInWorkspace(kMaxGridTeam, value.getType())
                         : allocate(1, value.getType());
  step([&](const Thread &thread) {
    e.when(thread.id == 0,
           [&] { array.store(isGrid() ? block() : e.i32(0), value); });
  });
  return array;
}

/// Combines the values that the blocks below `end` have published.
static Expr combineFirst(const Team &team, const Thread &thread,
                         Combiner combiner, const Array &array, Expr end) {
  Expr none =
      identity(end.getEmitter(), combiner, array.getType().getElementType());
  if (team.isCpu()) {
    Variable total(none);
    end.getEmitter().loop(end.like(0), end, 1, [&](Expr block) {
      total.set(combine(combiner, total.get(), array[block]));
    });
    return total.get();
  }
  int most = team.isGrid() ? kMaxGridTeam : kMaxClusterSize;
  Expr total;
  for (int first = 0; first < most; first += team.lanes()) {
    Expr block = thread.lane() + first;
    Expr theirs = team.isGrid() ? array[min(block, team.blocks() - 1)]
                                : readBlock(team, array, block, none);
    theirs = select(block < end, theirs, none);
    total = first == 0 ? theirs : combine(combiner, total, theirs);
  }
  return thread.warpReduce(combiner, total);
}

Team::Fetch Team::offer(Combiner combiner, Expr value) const {
  return {value.getType(),
          [=, *this, array = publish(value)](const Thread &thread) {
            return combineFirst(*this, thread, combiner, array, blocks());
          }};
}

std::pair<Expr, Expr> Team::scanBlocks(Expr count) const {
  if (!distributed)
    return {count.like(0), count};
  Array counts = publish(count);
  auto sumBelow = [&](Expr (Team::*end)() const) -> Fetch {
    return {count.getType(), [&, end](const Thread &thread) {
              return combineFirst(*this, thread, Combiner::Add, counts,
                                  (this->*end)());
            }};
  };
  Exprs sums = fetch({sumBelow(&Team::block), sumBelow(&Team::blocks)});
  return {sums[0], sums[1]};
}

Expr Team::fromLeader(Expr value) const {
  Array array = allocateInWorkspace(1, value.getType());
  once([&] { array.store(0, value); });
  return array[0];
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

/// A step that calls `add` with each index below `size`, rounded up to whole
/// vectors, and with parts of the sum of the blocks' elements there. `add` must
/// store what it gets to this block's memory, as `simt.load` requires.
void Team::sumCopies(ArrayRef<Array> halves, int64_t size,
                     function_ref<void(Expr, Expr)> add) const {
  // A read of another block costs nearly the same at any width, and so a thread
  // takes whole vectors, from several blocks at once.
  int64_t width = kVectorBytes / halves[0].getType().getElementBytes();
  int64_t vectors = llvm::divideCeilSigned(size, width);
  int64_t depth = isHot(e.getBlock()) ? 4 : 1;
  forEach(0, (blocks() + (depth - 1)) / depth * vectors, [&](Expr i) {
    Expr batch = i / vectors, first = (i - batch * vectors) * width;
    auto readFrom = [&](Expr block) {
      return llvm::map_to_vector<4>(llvm::seq(width), [&](int64_t offset) {
        return Totals::join(
            llvm::map_to_vector<4>(halves, [&](const Array &half) {
              return half.in(block)[first + offset];
            }));
      });
    };
    SmallVector<Exprs> parts{readFrom(batch * depth)};
    for (int64_t later = 1; later < depth; ++later) {
      Expr block = batch * depth + later;
      parts.push_back(e.choose(
          block < blocks(), [&] { return readFrom(block); },
          [&] { return Exprs(width, parts[0][0].like(0)); }));
    }
    for (int64_t offset = 0; offset < width; ++offset) {
      Expr sum = parts[0][offset];
      for (const Exprs &part : drop_begin(parts))
        sum = sum + part[offset];
      add(first + offset, sum);
    }
  });
}

/// Adds each block's first `size` terms in the workspace, and returns the sums.
/// `reserved` is told what each sum was before this block added to it.
static Array addInWorkspace(const Team &team, int64_t size, Type type,
                            function_ref<Expr(Expr)> termAt,
                            function_ref<void(Expr, Expr)> reserved = nullptr) {
  Array sums = team.zerosInWorkspace(size, type);
  team.forEach(0, size, [&](Expr i) {
    Expr term = termAt(i);
    i.getEmitter().when(term != 0, [&] {
      Expr earlier = sums.add(i, term);
      if (reserved)
        reserved(i, earlier);
    });
  });
  return sums;
}

Array Team::sumBlocks(const Array &array, int64_t size) const {
  if (!distributed)
    return array;
  Type type = array.getType().getElementType();
  if (isGrid()) {
    Array sums =
        addInWorkspace(*this, size, type, [&](Expr i) { return array[i]; });
    forEach(0, size, [&](Expr i) { array.store(i, sums[i]); });
    return array;
  }
  Array sum = zeros(array.getType().getSize(), type);
  sumCopies(array, size, [&](Expr i, Expr part) { sum.add(i, part); });
  return sum;
}

Totals Team::sumBlocks(const Totals &totals, int64_t size) const {
  if (!distributed)
    return totals;
  Type type = e.getIntegerType(32 * totals.halves.size());
  if (isGrid()) {
    Array sums =
        addInWorkspace(*this, size, type, [&](Expr i) { return totals[i]; });
    forEach(0, size, [&](Expr i) { totals.store(i, sums[i]); });
    return totals;
  }
  Totals sum = zeroTotals(totals.size(), type);
  sumCopies(totals.halves, size, [&](Expr i, Expr part) { sum.add(i, part); });
  return sum;
}

/// An array cannot leave a branch, so the sums are copied back.
template <typename Elements>
static Elements sumUnless(const Team &team, Expr areSums,
                          const Elements &elements, int64_t size) {
  if (isZeroInteger(Value(areSums)))
    return team.sumBlocks(elements, size);
  areSums.getEmitter().when(
      ~areSums,
      [&] {
        Elements sums = team.sumBlocks(elements, size);
        team.forEach(0, size, [&](Expr i) { elements.store(i, sums[i]); });
      },
      nullptr, Likely::Else);
  return elements;
}

Array Team::sumBlocksUnless(Expr areSums, const Array &array,
                            int64_t size) const {
  return sumUnless(*this, areSums, array, size);
}

Totals Team::sumBlocksUnless(Expr areSums, const Totals &totals,
                             int64_t size) const {
  return sumUnless(*this, areSums, totals, size);
}

void Team::scanBlocks(int64_t size, function_ref<Expr(Expr)> countAt,
                      function_ref<void(Expr, Expr, Expr)> take) const {
  if (!distributed)
    return forEach(0, size, [&](Expr i) { take(i, e.i32(0), countAt(i)); });
  Array counts = isGrid()
                     ? allocateInWorkspace(kMaxGridTeam * size, e.getI32Type())
                     : allocate(size, e.getI32Type());
  forEach(0, size, [&](Expr i) {
    counts.store(isGrid() ? block() * size + i : i, countAt(i));
  });
  forEach(0, size, [&](Expr i) {
    // The reads are slow, so a thread has several in flight.
    constexpr int kDepth = 8;
    Variable earlier(e.i32(0)), total(e.i32(0));
    e.loop(e.i32(0), blocks(), kDepth, [&](Expr first) {
      Exprs batch;
      for (int j = 0; j < kDepth; ++j) {
        Expr owner = min(first + j, blocks() - 1);
        batch.push_back(isGrid() ? counts[owner * size + i]
                                 : counts.in(owner)[i]);
      }
      for (int j = 0; j < kDepth; ++j) {
        earlier.set(earlier.get() + select(first + j < block(), batch[j], 0));
        total.set(total.get() + select(first + j < blocks(), batch[j], 0));
      }
    });
    take(i, earlier.get(), total.get());
  });
}

Array Team::reserveInGrid(const Array &counts, int64_t size) const {
  Array starts = allocate(size, e.getI32Type());
  Array sums = addInWorkspace(
      *this, size, e.getI32Type(), [&](Expr i) { return counts[i]; },
      [&](Expr i, Expr start) { starts.store(i, start); });
  forEach(0, size, [&](Expr i) { counts.store(i, sums[i]); });
  return starts;
}
