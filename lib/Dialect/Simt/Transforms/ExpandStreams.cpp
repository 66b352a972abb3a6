#include "Appends.h"
#include "Batches.h"
#include "ColumnGathers.h"
#include "Prefetch.h"
#include "RareBranches.h"
#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Simt/Utils/Sets.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace topk::simt {
#define GEN_PASS_DEF_EXPANDSTREAMSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// In a mask of hits, this stands for the first element.
constexpr int64_t kTopBit = int64_t{1} << 31;

/// The registers that a batch may spend on reads of other matrices.
constexpr int kMostGatheredWords = 16;

/// Where the first loads can go: after the stream's operands, and after the
/// last load or barrier before it, which must not wait behind them.
static Operation *findEarliestStart(StreamOp op, const ColumnGathers &gathers) {
  auto mustPrecede = [&](Operation *earlier) {
    return touchesGlobalMemory(earlier) || isa<BarrierOp>(earlier) ||
           gathers.uses(earlier) ||
           llvm::any_of(op->getOperands(), [&](Value operand) {
             return operand.getDefiningOp() == earlier;
           });
  };
  Operation *start = op;
  while (!op.getCold() && start->getPrevNode() &&
         !mustPrecede(start->getPrevNode()))
    start = start->getPrevNode();
  return start;
}

/// Whether few entries are likely to pass the predicate. Off the likely path,
/// that is assumed only where they are appended to a buffer. Nor is it where a
/// branch of the action is what leaves few.
static bool isSelective(StreamOp op) {
  auto fillsBuffer = [](AppendOp append) { return bool(append.getCapacity()); };
  return !matchPattern(op.getPredicate().front().back().getOperand(0),
                       m_One()) &&
         !hasRareBranch(op.getAction()) &&
         (isHot(op->getBlock()) ||
          llvm::any_of(getAppends(op.getAction().front()), fillsBuffer));
}

/// Whether the action's time goes into instructions rather than into loads.
static bool isLong(Region &action) {
  constexpr int kMostOps = 24;
  return countOps(action) > kMostOps;
}

/// Whether a stream is off the likely path, and does so much with every entry
/// that unrolling it would add much code and little speed.
static bool isTooLongToUnroll(StreamOp op) {
  return isLong(op.getAction()) && !isHot(op->getBlock()) &&
         op.getHeld().empty() && getAppends(op.getAction().front()).empty();
}

static int chooseDepth(StreamOp op) {
  int loads = getLoadsPerBatch(getSchedule(op), op.getMatrix().getType());
  if (isHot(op->getBlock()) || !op.getHeld().empty())
    return loads;
  constexpr int kMostOpsOfTest = 32;
  if (countOps(op.getPredicate()) > kMostOpsOfTest)
    return 1;
  return isSelective(op) ? loads : std::min(loads, 2);
}

/// The registers that gathers may take for each vector of the stream. A stream
/// can give one vector all of them, by loading fewer vectors at once, unless
/// its batch is already held in registers.
static int getWordsForGathers(StreamOp op) {
  if (!isHot(op->getBlock()) || op.getCold())
    return 0;
  return kMostGatheredWords / (op.getHeld().empty() ? 1 : chooseDepth(op));
}

/// The capacity of the append that is the action's only effect, if it is the
/// same for every entry.
static Value getSoleCapacity(Region &action) {
  auto effects = llvm::filter_to_vector(
      llvm::make_pointer_range(action.front()),
      [](Operation *op) { return !isMemoryEffectFree(op); });
  auto append = effects.size() == 1 ? dyn_cast<AppendOp>(effects[0]) : nullptr;
  Value capacity = append ? append.getCapacity() : Value();
  return capacity && capacity.getParentRegion() != &action ? capacity : Value();
}

namespace {
class StreamExpansion {
public:
  explicit StreamExpansion(StreamOp op)
      : op(op), selective(isSelective(op)),
        gathers(op, !selective, getWordsForGathers(op)),
        e(op.getLoc(), findEarliestStart(op, gathers)), team(e),
        depth(std::min<int>(
            chooseDepth(op),
            llvm::bit_floor<unsigned>(kMostGatheredWords /
                                      std::max(gathers.getWords(), 1)))),
        vectors(op.getMatrix(), e(op.getRow()), e(op.getBegin()),
                e(op.getEnd())),
        share(team.shareOf(vectors.count(), op.getCold() ? 1 : depth)),
        end(share.end) {}

  /// `isFirst` marks the stream that first reads the row on the likely path.
  void run(bool isFirst) {
    if (op.getCold()) {
      team.step([&](const Thread &thread) { streamRolled(thread); });
    } else {
      Exprs first = op.getHeld().empty() ? vectors.loadFirst(share, depth)
                                         : e.wrap(op.getHeld());
      Exprs batch(vectors.batchOf(first));
      if (gathers.size() != 0)
        batch.append(team.compute([&](const Thread &thread) {
          return gather(share.firstOf(thread));
        }));
      e.setInsertionPoint(op);
      team.step([&](const Thread &thread) {
        streamUnrolled(thread, batch);
        e.when(vectors.hasEdge(thread), [&] {
          visit(vectors.element(vectors.edgeOf(first), 0),
                vectors.edgeColumn(thread));
        });
      });
      if (isFirst)
        prefetchLaterRow(e, op);
    }
    op.erase();
  }

private:
  Expr test(const Exprs &arguments) {
    return e.evaluate(op.getPredicate(), arguments)[0];
  }

  void visit(Expr score, Expr column) {
    Exprs arguments{score, column};
    arguments.append(gathers.read(column));
    e.when(test(arguments), [&] { e.evaluate(op.getAction(), arguments); });
  }

  /// What the gathers give for the batch that starts at the vector `first`. A
  /// batch is its vectors' words, and then this.
  Exprs gather(Expr first) {
    if (gathers.size() == 0)
      return {};
    Exprs firsts{vectors.firstColumn(min(first, vectors.count()))};
    for (int load = 1; load < depth; ++load)
      firsts.push_back(
          vectors.firstColumn(min(first + stride(load), vectors.count())));
    return gathers.readBatch(firsts, stride(vectors.width()),
                             first + stride(depth - 1) < vectors.count());
  }

  /// The regions' arguments for element `i` of a batch.
  Exprs getArguments(Expr first, ArrayRef<Expr> batch, Expr i) {
    size_t gathered = gathers.getValues() * depth;
    Expr column = columnOf(first, i);
    Exprs arguments{vectors.element(batch.drop_back(gathered), i), column};
    arguments.append(gathers.pick(batch.take_back(gathered), i, column));
    return arguments;
  }

  /// The small form, with one copy of each region. The edge element stands in
  /// as the thread's first vector.
  void streamRolled(const Thread &thread) {
    Exprs initial{share.firstOf(thread), vectors.edgeColumn(thread),
                  vectors.hasEdge(thread).resize(32)};
    initial.append(vectors.loadEdge(thread));
    e.loopWhile(
        initial,
        [&](const Exprs &state) { return (state[0] < end) | (state[2] != 0); },
        [&](const Exprs &state) {
          Expr ahead = state[0], column = state[1], elements = state[2];
          Exprs words(drop_begin(state, 3));
          Exprs next{ahead + share.batchStep, vectors.firstColumn(ahead),
                     select(ahead < end, e.i32(vectors.width()), 0)};
          next.append(vectors.loadBatch(ahead, share, 1, words));
          e.loop(e.i32(0), elements, 1,
                 [&](Expr i) { visit(vectors.element(words, i), column + i); });
          return next;
        });
  }

  void streamUnrolled(const Thread &thread, ArrayRef<Expr> firstBatch) {
    // Loading a batch ahead doubles the registers and adds moves. That pays
    // only where the other warps' loads are too few to hide the latency. With
    // gathers, only a thread that has 128 registers can afford it.
    int loadsInFlight =
        team.threads() * team.schedule().getResidentBlocks() * depth *
        (team.threads() < kWarpSize ? team.schedule().getRowsPerBlock() : 1);
    bool prefetch =
        op.getHeld().empty() && loadsInFlight <= 2048 &&
        (gathers.size() == 0 ||
         team.threads() * team.schedule().getResidentBlocks() <= 512);
    // Where it visits all entries, a warp stays together.
    Expr lane = selective ? e.i32(0) : thread.lane();
    Exprs initial{selective ? share.firstOf(thread)
                            : share.firstOfWarp(thread)};
    initial.append(firstBatch.begin(), firstBatch.end());
    e.loopWhile(
        initial, [&](const Exprs &state) { return state[0] < end; },
        [&](const Exprs &state) {
          Expr first = state[0];
          Exprs words(drop_begin(state));
          Exprs next{addWithoutWrap(first, share.batchStep)};
          auto loadNext = [&] {
            Expr own = addWithoutWrap(next[0], lane);
            auto loadWhole = [&] {
              Exprs batch;
              for (int load = 0; load < depth; ++load)
                batch.append(
                    vectors.load(addWithoutWrap(own, e.i32(stride(load)))));
              return batch;
            };
            Exprs batch = e.choose(
                hasWholeBatches() ? isWhole(next[0]) : e.boolean(false),
                loadWhole,
                [&] { return vectors.loadBatch(own, share, depth, words); },
                Likely::Then);
            batch.append(e.choose(
                gathers.size() == 0 ? e.boolean(false) : own < end,
                [&] { return gather(own); },
                [&] { return Exprs(drop_begin(words, batch.size())); }));
            return batch;
          };
          if (prefetch)
            next.append(loadNext());
          else if (hasWholeBatches())
            prefetchNextBatch(thread, op, vectors, share, first);
          selective ? visitHits(first, words) : visitAll(thread, first, words);
          if (!prefetch)
            next.append(loadNext());
          return next;
        });
  }

  /// Whether batches in which all vectors exist get code of their own.
  bool hasWholeBatches() {
    return !selective && depth > 1 && op.getHeld().empty() &&
           isHot(op->getBlock()) && isLong(op.getAction()) &&
           !appendsOften(op.getAction());
  }
  Expr isWhole(Expr firstOfWarp) const {
    return firstOfWarp + (stride(depth - 1) + team.lanes()) <= end;
  }

  int64_t stride(int loads) const { return loads * share.itemStep; }

  /// The column of element `i` of a batch.
  Expr columnOf(Expr first, Expr i) {
    int64_t width = vectors.width();
    if (width == 1)
      return vectors.firstColumn(first) + i * share.itemStep;
    // This is (i / width) * itemStep * width + i % width. All factors are
    // powers of two and i < itemStep, so the product holds two copies of i that
    // do not overlap, and the mask takes one term from each.
    int64_t fields = stride(depth - 1) * width | (width - 1);
    return vectors.firstColumn(first) + ((i * (share.itemStep + 1)) & fields);
  }

  void visitAll(const Thread &thread, Expr firstOfWarp, ArrayRef<Expr> words) {
    int width = vectors.width();
    Expr first = firstOfWarp + thread.lane();
    SplitAction action(op.getAction());
    // Appends need the whole warp. Without them, a lane whose vector does not
    // exist skips it, which spares a test for each element.
    bool staysTogether = appendsOften(op.getAction());
    // It adds to `hits`, a mask for each rare part.
    auto visitVector = [&](Expr load, Expr exists, Exprs hits) {
      SmallVector<Visit> batch;
      for (int i = 0; i < width; ++i) {
        Exprs arguments = getArguments(first, words, load * width | i);
        batch.push_back({exists & test(arguments), arguments});
      }
      for (auto [i, visit, conditions] :
           llvm::enumerate(batch, visitBatch(thread, action.common, batch))) {
        Expr bit = e.i32(kTopBit >> i) >> load * width;
        for (auto [mask, takes] : llvm::zip(hits, conditions))
          mask = select(visit.kept & takes, mask | bit, mask);
      }
      return hits;
    };
    auto visitIfThere = [&](Expr load, const Exprs &hits) {
      Expr offset = load * share.itemStep;
      return e.choose((staysTogether ? firstOfWarp : first) + offset < end,
                      [&] {
                        return visitVector(load,
                                           staysTogether ? first + offset < end
                                                         : e.boolean(true),
                                           hits);
                      },
                      [&] { return hits; });
    };
    auto visitWhole = [&](function_ref<Exprs(Expr, const Exprs &)> visit) {
      Exprs hits(action.rare.size(), e.i32(0));
      for (int load = 0; load < depth; ++load)
        hits = visit(e.i32(load), hits);
      return hits;
    };
    auto visitLast = [&] {
      Exprs state(1 + action.rare.size(), e.i32(0));
      state = e.loopWhile(
          state,
          [&](const Exprs &state) {
            return (state[0] < depth) &
                   (firstOfWarp + state[0] * share.itemStep < end);
          },
          [&](const Exprs &state) {
            Exprs next{state[0] + 1};
            next.append(visitIfThere(state[0], Exprs(drop_begin(state))));
            return next;
          });
      return Exprs(drop_begin(state));
    };
    // Without a branch between them, the vectors' instructions can overlap.
    Exprs hits =
        hasWholeBatches()
            ? e.choose(
                  isWhole(firstOfWarp),
                  [&] {
                    return visitWhole([&](Expr load, const Exprs &hits) {
                      return visitVector(load, e.boolean(true), hits);
                    });
                  },
                  visitLast, Likely::Then)
            : visitWhole(visitIfThere);
    for (auto [rare, mask] : llvm::zip(action.rare, hits))
      e.when(mask != 0, [&] { actOnHits(rare, first, words, mask); });
  }

  void visitHits(Expr first, ArrayRef<Expr> words) {
    Expr hits = e.i32(0);
    for (int i = 0; i < depth * vectors.width(); ++i) {
      Expr hit = test(getArguments(first, words, e.i32(i)));
      hits = select(hit, hits | (kTopBit >> i), hits);
    }
    for (int load = 1; load < depth; ++load)
      hits = select(first + stride(load) < end, hits,
                    hits & -(kTopBit >> (load * vectors.width() - 1)));
    e.when(hits != 0, [&] { actOnHits(op.getAction(), first, words, hits); });
  }

  void actOnHits(Region &action, Expr first, ArrayRef<Expr> words, Expr hits) {
    SmallVector<AppendOp> appends = getAppends(action.front());
    // If filling one list is all that the action does, a full list ends the
    // loop.
    Value capacity = getSoleCapacity(action);
    Exprs initial{hits};
    for (AppendOp append : appends)
      initial.push_back(reserveSlots(append, popCount(hits)));

    e.loopWhile(
        initial,
        [&](const Exprs &state) {
          return capacity ? (state[0] != 0) & (state[1] < e(capacity))
                          : state[0] != 0;
        },
        [&](const Exprs &state) {
          Expr i = leadingZeros(state[0]);
          Exprs next{state[0] ^ (e.i32(kTopBit) >> i)};
          IRMapping mapping;
          mapping.map(action.getArguments(),
                      Emitter::unwrap(getArguments(first, words, i)));
          for (auto [append, slot] : llvm::zip(appends, drop_begin(state))) {
            mapping.map(append.getSlot(), Value(slot));
            next.push_back(slot + 1);
          }
          for (Operation &nested : action.front().without_terminator()) {
            if (auto append = dyn_cast<AppendOp>(nested))
              fillSlot(e, append, mapping, /*mayBeFull=*/!capacity);
            else
              e.clone(nested, mapping);
          }
          return next;
        });
  }

  StreamOp op;
  bool selective;
  ColumnGathers gathers;
  Emitter e;
  Team team;
  /// The vectors that a thread loads at once.
  int depth;
  Vectors vectors;
  /// This block's vectors.
  Share share;
  Expr end;
};

} // namespace

/// A CPU's thread takes a part of the window, and `simt-vectorize` makes the
/// batches.
static void streamOnCpu(StreamOp op) {
  Emitter e(op);
  Team team(e);
  auto [begin, end] = team.partOf(e(op.getBegin()), e(op.getEnd()));
  team.forEach(begin, end, [&](Expr column) {
    Exprs entry{loadElement(op.getMatrix(), e(op.getRow()), column), column};
    e.when(e.evaluate(op.getPredicate(), entry)[0],
           [&] { e.evaluate(op.getAction(), entry); });
  });
  op.erase();
}

namespace {
struct ExpandStreamsPass
    : simt::impl::ExpandStreamsPassBase<ExpandStreamsPass> {
  void runOnOperation() override {
    if (failed(requireSchedule(getOperation())))
      return signalPassFailure();
    if (getSchedule(getOperation()).getCpu())
      return getOperation().walk(streamOnCpu);
    // The scopes whose row has been read.
    SmallVector<Block *> haveRead;
    getOperation().walk([&](StreamOp op) {
      if (isTooLongToUnroll(op))
        op.setCold(true);
      bool isLikely = isHot(op->getBlock()) && !op.getCold();
      bool isFirst = isLikely && llvm::none_of(haveRead, [&](Block *block) {
                       return block->findAncestorOpInBlock(*op);
                     });
      if (isFirst)
        haveRead.push_back(getLikelyScope(op->getBlock()));
      StreamExpansion(op).run(isFirst);
    });
  }
};
} // namespace
