// Lowers fused consumers to one sweep. Each consumer emits its code in three
// places: before the sweep, on each entry, and after the sweep.

#include "Buffer.h"
#include "Lowerings.h"
#include "Table.h"

#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Simt/Utils/Scan.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;
using Values = SmallVector<Value>;

namespace {
/// Whoever makes one has already emitted what precedes the sweep.
struct Consumer {
  std::function<void(Entry)> visit;
  /// Emits what follows the sweep, and returns the op's results.
  std::function<Values()> finish = [] { return Values(); };
  /// Emits what other blocks must see before they finish. All consumers publish
  /// before any finishes, so that they share a barrier.
  std::function<void()> publish = [] {};
};

/// Where a consumer is emitted.
struct Sweep {
  Emitter &e;
  /// Whether each block visits all of the entries, and needs no other's.
  Expr inEachBlock;
};
} // namespace

static Consumer consume(const Sweep &sweep, ir::CompactOp op) {
  auto buffer = std::make_shared<Buffer>(sweep.e, op, sweep.inEachBlock);
  return {[=](Entry entry) { buffer->add(entry); },
          [=]() mutable -> Values {
            buffer->close();
            buffer->trace();
            return {buffer->asSet(op.getSource())};
          },
          [=] { buffer->publish(); }};
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

/// A consumer whose results combine the variables that `getPartials` gives
/// after the sweep.
static Consumer
reduceAfter(const Sweep &sweep, Combiner combiner,
            std::function<void(Entry)> visit,
            std::function<SmallVector<Variable>()> getPartials) {
  auto results = std::make_shared<Values>();
  auto publish = [=, getPartials = std::move(getPartials)] {
    Value inEachBlock = sweep.inEachBlock;
    for (const Variable &partial : getPartials())
      results->push_back(
          ReduceOp::create(sweep.e, combiner, partial.getValue(),
                           isZeroInteger(inEachBlock) ? Value() : inEachBlock));
  };
  return {std::move(visit), [=] { return *results; }, publish};
}

static Consumer reduce(const Sweep &sweep, Combiner combiner, Type type,
                       Expr (*term)(Entry)) {
  Variable partial(identity(sweep.e, combiner, type));
  return reduceAfter(
      sweep, combiner,
      [=](Entry entry) {
        partial.set(combine(combiner, partial.get(), term(entry)));
      },
      [=] { return SmallVector{partial}; });
}

static Consumer consume(const Sweep &sweep, ir::CountOp op) {
  return reduce(sweep, Combiner::Add, op.getType(),
                [](Entry entry) { return entry.index.like(1); });
}

/// Whether `op` is the `maximum` or the `minimum` of some 32-bit floats: it
/// reduces their keys, and NaN's key wins.
static bool isExtremeOfFloats(ir::ReduceOp op) {
  auto map = op.getSource().getDefiningOp<ir::MapOp>();
  auto key =
      map ? map.getBody()->back().getOperand(0).getDefiningOp<ir::KeyOp>()
          : nullptr;
  return key && key.getScore().getType().isF32() &&
         op.getCombiner() ==
             (key.getNan() == ir::End::High ? Combiner::UMax : Combiner::UMin);
}

/// Making a key takes several instructions, and comparing two floats one. So
/// each thread makes only the key of its best float.
static Consumer reduceFloats(const Sweep &sweep, Combiner combiner) {
  Emitter &e = sweep.e;
  bool isMax = combiner == Combiner::UMax;
  Variable best(e.f32(isMax ? -INFINITY : INFINITY)), isEmpty(e.i32(1));
  auto visit = [=, &e](Entry entry) {
    Value old = best.get(),
          score = Value(entry.score).getDefiningOp<ir::KeyOp>().getScore();
    // To leave NaN out, a program takes each score's `max` with -inf. The same
    // instruction can then keep the best.
    auto number = score.getDefiningOp<arith::MaxNumFOp>();
    if (isMax && number && matchPattern(number.getRhs(), m_NegInfFloat()))
      best.set(e.emit<arith::MaxNumFOp>(old, number.getLhs()));
    else
      best.set(isMax ? e.emit<arith::MaximumFOp>(old, score)
                     : e.emit<arith::MinimumFOp>(old, score));
    isEmpty.set(e.i32(0));
  };
  auto makeKey = [=, &e] {
    Expr none = identity(e, combiner, e.getI32Type());
    Variable key(none);
    Team(e).step([&](const Thread &) {
      key.set(select(
          isEmpty.get() != 0, none,
          e.emit<ir::KeyOp>(best.get(), isMax ? ir::End::High : ir::End::Low)));
    });
    return SmallVector{key};
  };
  return reduceAfter(sweep, combiner, visit, makeKey);
}

static Consumer consume(const Sweep &sweep, ir::ReduceOp op) {
  Value swept = op->getParentOfType<ir::FusedOp>().getSource();
  // The key must be made inside the sweep, where `visit` can see its float.
  if (op.getSource() != swept && isExtremeOfFloats(op))
    return reduceFloats(sweep, op.getCombiner());
  return reduce(sweep, op.getCombiner(), op.getType(),
                [](Entry entry) { return entry.score; });
}

static Consumer consume(const Sweep &sweep, ir::EstimateSumOp) {
  Emitter &e = sweep.e;
  Expr zero = e.constant(e.getF64Type(), 0);
  Variable sum(zero), magnitude(zero);
  // An addition errs by at most 2^-53 of its result.
  auto visit = [=](Entry entry) {
    sum.set(sum.get() + entry.score);
    magnitude.set(magnitude.get() + abs(sum.get()));
  };
  auto addLevels = [=, &e] {
    // A thread's sum takes part in at most this many of the team's additions.
    constexpr int kMostLevels = 32;
    // On a CPU, the sums of a vector's lanes take part in up to this many more,
    // which no magnitude has counted. Each lane's counts its own last sum.
    constexpr int kMostLevelsInVector = 8;
    Team(e).step([&](const Thread &) {
      if (Team(e).isCpu())
        magnitude.set(magnitude.get() * (1 + kMostLevelsInVector));
      magnitude.set(fma(abs(sum.get()), kMostLevels, magnitude.get()));
    });
    return SmallVector{sum, magnitude};
  };
  return reduceAfter(sweep, Combiner::Add, visit, addLevels);
}

//===----------------------------------------------------------------------===//
// Histograms and tables
//===----------------------------------------------------------------------===//

static Consumer consume(const Sweep &sweep, ir::HistogramOp op) {
  Emitter &e = sweep.e;
  int64_t size = op.getType().getSize();
  Type type = op.getType().getTotalType();
  Team team(e);
  Totals bins = team.zeroTotals(padBins(team, size), type);
  auto visit = [=, &e](Entry entry) mutable {
    Exprs yielded = e.evaluate(op.getRegion(), entry.score, entry.index);
    Expr bin = yielded[0];
    if (yielded.size() > 1) {
      // A program leaves an entry out by `select(test, bin, -1)`.
      Expr isKept = e.boolean(true);
      if (auto choice = Value(bin).getDefiningOp<arith::SelectOp>();
          choice && getConstantIntValue(choice.getFalseValue()) == -1) {
        isKept = e(choice.getCondition());
        bin = e(choice.getTrueValue());
      }
      return e.when(isKept & (bin < size), [&] { bins.add(bin, yielded[1]); });
    }
    // Lanes that count in one bin do not wait for each other, so a spare bin is
    // cheaper than a branch.
    Expr spare = e.i32(bins.size() - kSpareBins);
    bins.add(select(bin < size, bin, spare), e.constant(type, 1));
  };
  return {
      visit, [=] {
        return team.sumBlocksUnless(sweep.inEachBlock, bins, size).getValues();
      }};
}

static Consumer consume(const Sweep &sweep, ir::TabulateOp op) {
  Emitter &e = sweep.e;
  Table table(e, op.getType(), fillsTable(e, op.getSource(), op.getType()));
  return {[=](Entry entry) { table.store(entry.index, entry.score); },
          [=]() mutable -> Values {
            table.share(sweep.inEachBlock);
            return {table.asValue()};
          }};
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

/// As `putEach`. An atomic addition that a CPU's threads contend for takes as
/// long as dozens of entries, so each collects many before it takes their
/// slots.
static Consumer putInBulk(Emitter &e, Value sink, bool exclusive) {
  constexpr int kBulk = 1024;
  Expr first = e.emit<CursorOp>(sink);
  Team team(e);
  Array counter = team.makeCounter(), collected = team.zeros(1, e.getI32Type());
  EntryArray entries(e, kBulk,
                     cast<ir::SinkType>(sink.getType()).getScoreType());
  auto flush = [=, &e] {
    Expr count = collected[0], start = first + counter.add(0, count);
    e.loop(e.i32(0), count, 1, [&](Expr i) {
      auto [score, index] = entries[i];
      PutOp::create(e, score, index, sink, start + i, exclusive);
    });
    collected.store(0, e.i32(0));
  };
  auto visit = [=, &e](Entry entry) {
    emitAppend(e, collected, e.i32(kBulk), [&](Expr slot) {
      entries.store(slot, entry);
      e.when(slot == kBulk - 1, flush, nullptr, Likely::Else);
    });
  };
  return {visit, [=]() -> Values { return {team.readCounter(counter)}; },
          [=] { team.step([&](const Thread &) { flush(); }); }};
}

/// Gives each entry the sink's next free slot, and then their number.
static Consumer putEach(Emitter &e, Value sink, bool exclusive) {
  Team team(e);
  if (team.isCpu() && team.isDistributed())
    return putInBulk(e, sink, exclusive);
  Expr first = e.emit<CursorOp>(sink);
  Array counter = team.makeCounter();
  auto visit = [=, &e](Entry entry) {
    emitAppendOnLeader(e, counter, [&](Expr slot) {
      PutOp::create(e, entry.score, entry.index, sink, first + slot, exclusive);
    });
  };
  return {visit, [=]() -> Values { return {team.readCounter(counter)}; }};
}

/// The same for a set with no gaps, whose indices give the slots.
static Consumer putDense(Emitter &e, Value set, Value sink) {
  Expr first = e.emit<CursorOp>(sink);
  Span span(e, set);
  return {[=, &e](Entry entry) {
            PutOp::create(e, entry.score, entry.index, sink,
                          first + (entry.index - span.begin),
                          /*exclusive=*/true);
          },
          [=]() -> Values { return {span.end - span.begin}; }};
}

static Consumer consume(const Sweep &sweep, ir::AppendOp op) {
  Emitter &e = sweep.e;
  Value set = op.getSource(), sink = op.getSink();
  Consumer put = ir::isDense(set) ? putDense(e, set, sink)
                                  : putEach(e, sink, /*exclusive=*/true);
  return {put.visit,
          [=, &e] {
            ir::CommitOp::create(e, put.finish()[0], sink);
            return Values();
          },
          put.publish};
}

static Consumer consume(const Sweep &sweep, ir::DraftOp op) {
  // Later entries may overwrite a draft.
  return putEach(sweep.e, op.getSink(), /*exclusive=*/false);
}

static Consumer consume(const Sweep &, ir::StoreOp op) {
  return {[matrix = op.getMatrix()](Entry entry) {
    writeIfInside(entry.score, matrix, entry.index);
  }};
}

//===----------------------------------------------------------------------===//
// The sweep
//===----------------------------------------------------------------------===//

/// Whether each block of a cluster should sweep the whole set for itself, which
/// spares them an exchange. It can if the set is mirrored, or a short range.
static Expr sweepsInEachBlock(Emitter &e, ir::FusedOp op) {
  // An output must be written once. And the blocks hold their entries in
  // different orders, so their sums of floats might not agree.
  auto needsOneVisit = [](Operation *member) {
    return ir::FusedOp::getOutput(member) || isa<ir::EstimateSumOp>(member);
  };
  if (!Team(e).isCluster() || llvm::any_of(op.getConsumers(), needsOneVisit))
    return e.boolean(false);
  constexpr int64_t kLongestRange = 8192;
  if (auto range = ir::getBaseSet(op.getSource()).getDefiningOp<ir::RangeOp>())
    return e.boolean(getConstantIntValue(range.getN()).value_or(INT64_MAX) <=
                     kLongestRange);
  SmallVector<CachedOp> caches = findCaches(op.getSource());
  Expr isMirrored = e.boolean(false);
  if (!caches.empty() && !caches.front().getShares())
    for (CachedOp cache : llvm::reverse(caches))
      isMirrored = cache.getShares() ? ~e(cache.getValid()) & isMirrored
                                     : e(cache.getValid()) | isMirrored;
  return isMirrored;
}

SmallVector<Values> simt::lowerFused(Emitter &e, ir::FusedOp op) {
  Sweep sweep{e, sweepsInEachBlock(e, op)};
  SmallVector<std::pair<ir::ConsumerOpInterface, Consumer>> consumers;
  for (ir::ConsumerOpInterface member : op.getConsumers()) {
    e.setLoc(member.getLoc());
    consumers.emplace_back(
        member, TypeSwitch<Operation *, Consumer>(member)
                    .Case<ir::CompactOp, ir::CountOp, ir::ReduceOp,
                          ir::EstimateSumOp, ir::HistogramOp, ir::TabulateOp,
                          ir::AppendOp, ir::DraftOp, ir::StoreOp>(
                        [&](auto member) { return consume(sweep, member); }));
  }

  auto visit = [&](Entry entry) {
    for (auto &[member, consumer] : consumers) {
      e.setLoc(member.getLoc());
      Viewed viewed = applyViews(member.getSource(), op.getSource(), entry);
      e.when(
          viewed.kept, [&] { consumer.visit(viewed.entry); }, nullptr,
          ir::isSparse(member) ? Likely::Else : Likely::Neither);
    }
  };
  emitSweep(e, op.getSource(), visit, !isZeroInteger(Value(sweep.inEachBlock)));

  for (auto &[member, consumer] : consumers) {
    e.setLoc(member.getLoc());
    consumer.publish();
  }
  DenseMap<Value, Values> results;
  for (auto &[member, consumer] : consumers) {
    e.setLoc(member.getLoc());
    Values values = consumer.finish();
    // A histogram's one result stands for all of its arrays.
    for (auto [i, value] : llvm::enumerate(values))
      results[member->getResult(isa<ir::HistogramOp>(member) ? 0 : i)]
          .push_back(value);
  }
  return llvm::map_to_vector(op.getBody()->getTerminator()->getOperands(),
                             [&](Value yielded) { return results[yielded]; });
}
