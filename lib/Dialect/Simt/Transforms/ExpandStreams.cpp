#include "topk/Dialect/Simt/Transforms/Passes.h"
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

/// A longer predicate, not memory, limits the loop, and is not worth repeating
/// for several loads.
constexpr int kMaxUnrolledOps = 6;

static int chooseDepth(StreamOp op) {
  Block &predicate = op.getPredicate().front();
  bool selective = !matchPattern(predicate.back().getOperand(0), m_One());
  bool cheap = llvm::hasNItemsOrLess(predicate, kMaxUnrolledOps);
  return !op.getCold() && selective && cheap ? getSchedule(op).getLoads() : 1;
}

/// Where the first loads can go: after the stream's operands, and after the
/// last load before it, which must not wait behind them.
static Operation *findEarliestStart(StreamOp op) {
  auto mustPrecede = [&](Operation *earlier) {
    return touchesMatrix(earlier) ||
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

/// The action's unconditional increments of a fixed counter.
static SmallVector<AtomicAddOp> findClaims(Region &action) {
  return llvm::filter_to_vector(
      action.getOps<AtomicAddOp>(), [&](AtomicAddOp op) {
        return matchPattern(op.getValue(), m_One()) &&
               llvm::none_of(op->getOperands(), [&](Value operand) {
                 return operand.getParentRegion() == &action;
               });
      });
}

namespace {
class StreamExpansion {
public:
  explicit StreamExpansion(StreamOp op)
      : op(op), e(op.getLoc(), findEarliestStart(op)), team(e),
        depth(chooseDepth(op)), vectors(op.getMatrix(), e(op.getRow()),
                                        e(op.getBegin()), e(op.getEnd())) {}

  void run() {
    // Each block takes one run of vectors, in whole warps' loads.
    Expr share = (vectors.count() + team.blocks() - 1) / team.blocks();
    share = (share + (kWarpSize - 1)) & -kWarpSize;
    Expr begin = team.isCluster() ? team.block() * share : e.i32(0);
    end = team.isCluster() ? min(begin + share, vectors.count())
                           : vectors.count();

    auto hasEdge = [&](const Thread &thread) {
      return (thread.id < vectors.edgeCount()) & (team.block() == 0);
    };
    Exprs firstBatch = team.compute([&](const Thread &thread) {
      return loadBatch(begin + thread.id, blankBatch());
    });
    Expr edge = team.compute([&](const Thread &thread) {
      return e.choose(
          hasEdge(thread),
          [&]() -> Exprs {
            return {e.emit<GlobalLoadOp>(op.getMatrix(), op.getRow(),
                                         vectors.edgeColumn(thread.id))};
          },
          [&]() -> Exprs { return {vectors.element(vectors.blank(), 0)}; });
    })[0];

    e.setInsertionPoint(op);
    team.step([&](const Thread &thread) {
      streamBody(begin + thread.id, firstBatch);
      e.when(hasEdge(thread), [&] {
        Expr column = vectors.edgeColumn(thread.id);
        e.when(test(edge, column),
               [&] { e.evaluate(op.getAction(), edge, column); });
      });
    });
    op.erase();
  }

private:
  Expr test(Expr score, Expr column) {
    return e.evaluate(op.getPredicate(), score, column)[0];
  }

  Exprs blankBatch() {
    Exprs words;
    for (int i = 0; i < depth; ++i)
      words.append(vectors.blank());
    return words;
  }

  /// Loads the vectors `first`, `first + threads` and so on. Those past the end
  /// repeat the last one, which costs less than a guard on each.
  Exprs loadBatch(Expr first, const Exprs &otherwise) {
    return e.choose(
        first < end,
        [&] {
          Exprs words = vectors.load(first);
          for (int i = 1; i < depth; ++i)
            words.append(vectors.load(min(first + stride(i), end - 1)));
          return words;
        },
        [&] { return otherwise; });
  }

  int64_t stride(int loads) const { return int64_t{loads} * team.threads(); }

  Expr columnOf(Expr first, Expr bit) {
    return vectors.firstColumn(first + bit / vectors.width() * team.threads()) +
           (bit & (vectors.width() - 1));
  }

  /// One bit for each element of the batch that exists and passes the test.
  Expr findHits(Expr first, ArrayRef<Expr> words) {
    int bits = depth * vectors.width();
    Expr hits = e.i32(0);
    for (int bit = 0; bit < bits; ++bit) {
      Expr hit = test(vectors.element(words, bit), columnOf(first, e.i32(bit)));
      hits = select(hit, hits | (int64_t{1} << bit), hits);
    }
    if (depth == 1)
      return hits;
    Expr present = min((end - 1 - first) / team.threads() + 1, depth);
    return hits & (e.i32(-1) >> (e.i32(32) - present * vectors.width()));
  }

  void actOnHits(Expr first, ArrayRef<Expr> words, Expr hits) {
    Region &action = op.getAction();
    SmallVector<AtomicAddOp> claims = findClaims(action);
    Exprs initial{hits};
    for (AtomicAddOp claim : claims)
      initial.push_back(
          Array(e, claim.getArray())
              .in(claim.getBlock())
              .add(e(claim.getIndex()),
                   popCount(hits).resize(e(claim.getValue()).getWidth())));

    e.loopWhile(
        initial, [](const Exprs &state) { return state[0] != 0; },
        [&](const Exprs &state) {
          Expr bit = e.i32(31) - leadingZeros(state[0]);
          Exprs next{state[0] ^ (e.i32(1) << bit)};
          IRMapping mapping;
          mapping.map(action.getArgument(0), Value(vectors.element(words, bit)));
          mapping.map(action.getArgument(1), Value(columnOf(first, bit)));
          for (auto [claim, slot] : llvm::zip(claims, drop_begin(state))) {
            mapping.map(claim.getResult(), Value(slot));
            next.push_back(slot + 1);
          }
          for (Operation &nested : action.front().without_terminator())
            if (!llvm::is_contained(claims, &nested))
              e.clone(nested, mapping);
          return next;
        });
  }

  void streamBody(Expr start, const Exprs &firstBatch) {
    Exprs initial{start};
    initial.append(firstBatch);
    e.loopWhile(
        initial, [&](const Exprs &state) { return state[0] < end; },
        [&](const Exprs &state) {
          Expr first = state[0];
          Exprs words(drop_begin(state));
          Exprs next{first + stride(depth)};
          next.append(loadBatch(next[0], words));
          Expr hits = findHits(first, words);
          e.when(hits != 0, [&] { actOnHits(first, words, hits); });
          return next;
        });
  }

  StreamOp op;
  Emitter e;
  Team team;
  /// The vectors that a thread loads at once.
  int depth;
  Vectors vectors;
  /// The end of this block's vectors.
  Expr end;
};

struct ExpandStreamsPass : simt::impl::ExpandStreamsPassBase<ExpandStreamsPass> {
  void runOnOperation() override {
    if (failed(requireSchedule(getOperation())))
      return signalPassFailure();
    getOperation().walk([](StreamOp op) { StreamExpansion(op).run(); });
  }
};
} // namespace
