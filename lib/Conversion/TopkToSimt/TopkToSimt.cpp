// Walks a kernel in order, and replaces each row-level op with steps.

#include "Buffer.h"
#include "Histogram.h"
#include "Probes.h"
#include "Ranking.h"
#include "Sink.h"
#include "Table.h"

#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Topk/IR/Lineage.h"
#include "topk/Support/KernelABI.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace topk {
#define GEN_PASS_DEF_CONVERTTOPKTOSIMTPASS
#include "topk/Conversion/Passes.h.inc"
} // namespace topk

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Consumers that will share one sweep.
using Group = SmallVector<ir::ConsumerOpInterface>;

/// Each consumer keeps registers throughout the sweep, and LLVM's work on a
/// loop grows with the product of its branches and the values that it carries.
constexpr size_t kMaxGroupSize = 32;

/// Whether `op` can share a sweep with `group`, given that it uses none of the
/// group's results.
static bool canJoin(const Group &group, ir::ConsumerOpInterface op) {
  if (group.empty())
    return true;
  auto hasSameOutput = [&](Operation *member) {
    // The second operand, if any, is the sink or the matrix that is written.
    return member->getNumOperands() > 1 && op->getNumOperands() > 1 &&
           member->getOperand(1) == op->getOperand(1);
  };
  ir::ConsumerOpInterface first = group.front();
  return group.size() < kMaxGroupSize && llvm::none_of(group, hasSameOutput) &&
         ir::getBaseSet(first.getSource()) == ir::getBaseSet(op.getSource());
}

static bool usesResults(Operation *op, const Group &group) {
  auto isResult = [&](Value value) {
    return llvm::is_contained(group, value.getDefiningOp());
  };
  WalkResult result = op->walk([&](Operation *nested) {
    return WalkResult(success(llvm::none_of(nested->getOperands(), isResult)));
  });
  return result.wasInterrupted();
}

/// The narrowest set that all of the group's sources derive from.
static Value getCommonSource(const Group &group) {
  DenseMap<Value, size_t> descendants;
  for (ir::ConsumerOpInterface member : group)
    for (Value set : ir::getLineage(member.getSource()))
      if (++descendants[set] == group.size())
        return set;
  llvm_unreachable("the sources of a group have one base");
}

/// An entry region that yields one value, as a function.
static auto evaluator(Region &region) {
  return [&region](Entry entry) {
    return entry.index.getEmitter().evaluate(region, entry.score,
                                             entry.index)[0];
  };
}

namespace {
/// The fields of a RowTrace.
struct Trace {
  Value matrix;
  Variable label, candidates, overflows, reads;
};

class KernelLowering {
public:
  explicit KernelLowering(ir::KernelOp kernel) : kernel(kernel), e(kernel) {}

  void run();

private:
  void lowerBlock(Block &block);
  void lowerOp(Operation *op);
  void lowerGroup(const Group &group);
  void close();

  void lower(ir::LoadOp op);
  void lower(ir::NthOp op);
  void lower(ir::RefillOp op);
  void lower(ir::IfFitsOp op);
  void lower(ir::WriteOp op);

  Consumer consume(ir::CompactOp op);
  Consumer consume(ir::CountOp op);
  Consumer consume(ir::ReduceOp op);
  Consumer consume(ir::EstimateSumOp op);
  Consumer consume(ir::HistogramOp op);
  Consumer consume(ir::TabulateOp op);
  Consumer consume(ir::AppendOp op);
  Consumer consume(ir::DraftOp op);
  Consumer consume(ir::StoreOp op);
  Consumer reduce(Operation *op, ir::Combiner combiner,
                  const std::function<Expr(Entry)> &term);

  /// Makes `set` stand for `buffer`, a copy of `source`.
  void bind(Value set, Value source, const Buffer &buffer);
  void traceBuffer(const Buffer &buffer);
  void replace(Operation *op, const Exprs &results) {
    op->replaceAllUsesWith(Emitter::unwrap(results));
  }
  /// Writes an element of this row, if the output has it.
  void write(Value matrix, Expr column, Expr value);

  ir::KernelOp kernel;
  Emitter e;
  std::optional<Trace> trace;
  DenseMap<Value, std::unique_ptr<Buffer>> buffers;
  DenseMap<Value, std::unique_ptr<Histogram>> histograms;
  DenseMap<Value, std::unique_ptr<Sums>> sums;
  llvm::MapVector<Value, std::unique_ptr<Sink>> sinks;
  /// Ops whose regions and results later ops may still consult.
  SmallVector<Operation *> lowered;
};
} // namespace

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

void KernelLowering::run() {
  Block &body = *kernel.getBody();
  Value traceMatrix;
  kernel.walk([&](ir::NoteOp note) { traceMatrix = note.getTrace(); });
  e.setInsertionPointToStart(&body);
  if (traceMatrix) {
    Expr zero = e.i32(0);
    trace = {traceMatrix, Variable(zero), Variable(zero), Variable(zero),
             Variable(zero)};
  }
  lowerBlock(body);
  e.setInsertionPointToEnd(&body);
  Team(e).onLeader([&] { close(); });
  for (Operation *op : llvm::reverse(lowered))
    op->erase();
}

void KernelLowering::lowerBlock(Block &block) {
  Group group;
  // The sweep takes the place of its last consumer, or a later one.
  auto flush = [&](Block::iterator position) {
    e.setInsertionPoint(&block, position);
    if (!group.empty())
      lowerGroup(std::exchange(group, {}));
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (usesResults(op, group))
      flush(op->getIterator());
    auto consumer = dyn_cast<ir::ConsumerOpInterface>(op);
    if (consumer &&
        !(isa<ir::CountOp>(op) && buffers.contains(consumer.getSource()))) {
      if (!canJoin(group, consumer))
        flush(op->getIterator());
      group.push_back(consumer);
      continue;
    }
    if (!isMemoryEffectFree(op) || op->hasTrait<OpTrait::IsTerminator>())
      flush(op->getIterator());
    e.setInsertionPoint(op);
    e.setLoc(op->getLoc());
    lowerOp(op);
  }
  flush(block.end());
}

void KernelLowering::lowerOp(Operation *op) {
  if (isa<scf::SCFDialect>(op->getDialect()))
    for (Region &region : op->getRegions())
      for (Block &block : region)
        lowerBlock(block);
  if (!isa<ir::TopkDialect>(op->getDialect()) ||
      !op->hasTrait<ir::RowLevel>() ||
      isa<ir::MapOp, ir::FilterOp, ir::SliceOp, ir::RangeOp, ir::SegmentsOp>(
          op))
    return;

  lowered.push_back(op);
  TypeSwitch<Operation *>(op)
      .Case<ir::LoadOp, ir::NthOp, ir::RefillOp, ir::IfFitsOp, ir::WriteOp>(
          [&](auto op) { lower(op); })
      .Case([&](ir::EstimateOp op) { replace(op, lowerEstimate(e, op)); })
      .Case([&](ir::LocateOp op) { replace(op, lowerLocate(e, op)); })
      .Case([&](ir::CountOp op) {
        replace(op, {buffers[op.getSource()]->total});
      })
      .Case([&](ir::ResidentOp op) {
        const Buffer &buffer = *buffers[op.getSource()];
        replace(op, {buffer.distributed ? e.boolean(false) : buffer.fits});
      })
      .Case([&](ir::ScanOp op) {
        sums[op] = std::make_unique<Sums>(e, histograms[op.getBins()]->bins,
                                          op.getType().getSize());
      })
      .Case([&](ir::SearchOp op) {
        replace(op, sums[op.getSums()]->search(e(op.getTarget())));
      })
      .Case([&](ir::AppendLowestOp op) {
        sinks[op.getSink()]->appendLowest(
            *buffers[op.getSource()], e(op.getN()), evaluator(op.getRegion()));
      })
      .Case([&](ir::ArrangeOp op) {
        op->replaceAllUsesWith(
            lowerArrange(e, op, *buffers[ir::getBaseSet(op.getSource())]));
      })
      .Case([&](ir::CommitOp op) {
        sinks[op.getSink()]->commit(e(op.getCount()));
      })
      .Case([&](ir::SinkOp op) { sinks[op] = std::make_unique<Sink>(e, op); })
      .Case([&](ir::SortOp op) { sinks[op.getSink()]->setOrder(op); })
      .Case([&](ir::ExpandOp op) { sinks[op.getSink()]->setExpansion(op); })
      .Case([&](ir::NoteOp op) { trace->label.set(e.i32(op.getLabel())); });
}

void KernelLowering::lowerGroup(const Group &group) {
  SmallVector<Consumer> consumers;
  for (Operation *op : group) {
    e.setLoc(op->getLoc());
    consumers.push_back(
        TypeSwitch<Operation *, Consumer>(op)
            .Case<ir::CompactOp, ir::CountOp, ir::ReduceOp, ir::EstimateSumOp,
                  ir::HistogramOp, ir::TabulateOp, ir::AppendOp, ir::DraftOp,
                  ir::StoreOp>([&](auto op) { return consume(op); }));
    lowered.push_back(op);
  }

  Value source = getCommonSource(group);
  Type scoreType = cast<ir::SetType>(source.getType()).getScoreType();
  e.fill<YieldOp>(SweepOp::create(e, source).getRegion(),
                  {scoreType, e.getI32Type()}, [&](const Exprs &entry) {
                    for (auto [op, consumer] : llvm::zip(group, consumers)) {
                      e.setLoc(op->getLoc());
                      ifKept(op->getOperand(0), source, {entry[0], entry[1]},
                             consumer.visit);
                    }
                    return Exprs();
                  });

  for (auto [op, consumer] : llvm::zip(group, consumers)) {
    e.setLoc(op->getLoc());
    if (consumer.finish)
      consumer.finish();
  }
}

void KernelLowering::close() {
  for (auto &[value, sink] : sinks)
    sink->close();
  if (!trace)
    return;
  e.setLoc(kernel.getLoc());
  Team(e).step([&](const Thread &thread) {
    e.when(thread.id == 0, [&] {
      std::array<Variable, kTraceColumns> fields{
          trace->label, trace->candidates, trace->overflows, trace->reads};
      for (auto [column, field] : llvm::enumerate(fields))
        write(trace->matrix, e.i32(static_cast<int64_t>(column)), field.get());
    });
  });
}

//===----------------------------------------------------------------------===//
// Ops that need no sweep
//===----------------------------------------------------------------------===//

void KernelLowering::lower(ir::LoadOp op) {
  Expr width = getRowWidth(e, op.getMatrix(), e(op.getRow())).resize(64);
  Expr begin = signedMin(signedMax(e(op.getFrom()), 0), width);
  Expr end = signedMin(signedMax(e(op.getTo()), begin), width);
  begin = begin.resize(32);
  end = end.resize(32);

  ir::ScheduleAttr schedule = Team(e).schedule();
  Exprs held;
  if (schedule.getRegisters()) {
    Vectors vectors(op.getMatrix(), e(op.getRow()), begin, end);
    held =
        vectors.loadFirst(e.i32(0), vectors.count(),
                          getLoadsPerBatch(schedule, op.getMatrix().getType()));
  }
  Expr window = e.emit<WindowOp>(
      op.getResult().getType(), op.getMatrix(), op.getRow(), begin, end,
      trace ? trace->reads.getValue() : Value(), Emitter::unwrap(held));
  if (!held.empty())
    Span(e, window).countRead();
  replace(op, {window, begin, end});
}

void KernelLowering::lower(ir::NthOp op) {
  const Buffer &buffer = *buffers[op.getSource()];
  Array result = Array::allocate(e, 1, op.getType());
  auto rankOf = evaluator(op.getRegion());
  rankEach(buffer.entries, buffer.total, rankOf, [&](Entry entry, Expr place) {
    e.when(place == e(op.getN()), [&] { result.store(0, rankOf(entry)); });
  });
  replace(op, {result[0]});
}

void KernelLowering::bind(Value set, Value source, const Buffer &buffer) {
  Value cached = buffer.asSet(source);
  set.replaceAllUsesWith(cached);
  buffers[cached] = std::make_unique<Buffer>(buffer);
}

void KernelLowering::traceBuffer(const Buffer &buffer) {
  if (!trace)
    return;
  trace->candidates.set(max(trace->candidates.get(), buffer.total));
  trace->overflows.set(trace->overflows.get() + (~buffer.fits).resize(32));
}

void KernelLowering::lower(ir::RefillOp op) {
  Buffer buffer = *buffers[op.getFirst()];
  Expr complete = e(op.getComplete());
  buffer.refill(complete, e(op.getKeep()), [&] {
    Type types[] = {op.getType().getScoreType(), e.getI32Type()};
    e.fill<YieldOp>(SweepOp::create(e, op.getExtra()).getRegion(), types,
                    [&](const Exprs &entry) {
                      buffer.add({entry[0], entry[1]});
                      return Exprs();
                    });
  });
  e.when(~complete, [&] { traceBuffer(buffer); });
  bind(op, op.getSource(), buffer);
}

void KernelLowering::lower(ir::IfFitsOp op) {
  Buffer buffer = *buffers[op.getSource()];
  Value source = ir::getParentSet(op.getSource());
  SmallVector<Block *, 2> blocks;
  auto enter = [&](Region &region, bool fits) {
    Buffer known = buffer;
    known.fits = e.boolean(fits);
    bind(region.getArgument(0), source, known);
    blocks.push_back(e.getInsertionBlock());
    blocks.back()->getOperations().splice(e.getInsertionPoint(),
                                          region.front().getOperations());
  };

  auto branch = scf::IfOp::create(e, buffer.fits, /*withElseRegion=*/true);
  e.setInsertionPointToStart(branch.elseBlock());
  enter(op.getOverflowRegion(), false);
  e.setInsertionPointToStart(branch.thenBlock());
  buffer.gather();
  Team(e).onLeader([&] { enter(op.getFitsRegion(), true); });
  for (Block *block : blocks)
    lowerBlock(*block);
}

void KernelLowering::write(Value matrix, Expr column, Expr value) {
  Expr row = e.emit<ir::RowIndexOp>();
  e.when(column < getRowWidth(e, matrix, row), [&] {
    storeElement(value, matrix, row, column, /*exclusive=*/false);
  });
}

void KernelLowering::lower(ir::WriteOp op) {
  Team(e).onLeader([&] {
    Team(e).step([&](const Thread &thread) {
      e.when(thread.id == 0, [&] {
        write(op.getMatrix(), e(op.getColumn()), e(op.getValue()));
      });
    });
  });
}

//===----------------------------------------------------------------------===//
// Consumers
//===----------------------------------------------------------------------===//

Consumer KernelLowering::consume(ir::CompactOp op) {
  auto buffer = std::make_shared<Buffer>(e, op);
  auto finish = [=, this]() mutable {
    buffer->close();
    bind(op, op.getSource(), *buffer);
    traceBuffer(*buffer);
  };
  return {[=](Entry entry) { buffer->add(entry); }, finish};
}

Consumer KernelLowering::reduce(Operation *op, ir::Combiner combiner,
                                const std::function<Expr(Entry)> &term) {
  Variable partial(identity(e, combiner, op->getResult(0).getType()));
  return {[=](Entry entry) {
            partial.set(combine(combiner, partial.get(), term(entry)));
          },
          [=, this] { replace(op, {Team(e).reduce(combiner, partial)}); }};
}

Consumer KernelLowering::consume(ir::CountOp op) {
  return reduce(op, ir::Combiner::Add, [this](Entry) { return e.i32(1); });
}

Consumer KernelLowering::consume(ir::ReduceOp op) {
  return reduce(op, op.getCombiner(), [](Entry entry) { return entry.score; });
}

Consumer KernelLowering::consume(ir::EstimateSumOp op) {
  Expr zero = e.constant(e.getF64Type(), 0);
  Variable sum(zero), magnitude(zero);
  // An addition errs by at most 2^-53 of its result.
  auto visit = [=](Entry entry) {
    sum.set(sum.get() + entry.score);
    magnitude.set(magnitude.get() + abs(sum.get()));
  };
  auto finish = [=, this] {
    // A thread's sum takes part in at most this many of the team's additions.
    constexpr int kMostLevels = 32;
    Team team(e);
    team.step([&](const Thread &) {
      magnitude.set(fma(abs(sum.get()), kMostLevels, magnitude.get()));
    });
    replace(op, {team.reduce(ir::Combiner::Add, sum),
                 team.reduce(ir::Combiner::Add, magnitude)});
  };
  return {visit, finish};
}

Consumer KernelLowering::consume(ir::HistogramOp op) {
  Histogram *histogram =
      (histograms[op] = std::make_unique<Histogram>(e, op)).get();
  return {[=](Entry entry) { histogram->add(entry); },
          [=] { histogram->close(); }};
}

Consumer KernelLowering::consume(ir::TabulateOp op) {
  auto table = std::make_shared<Table>(e, op.getType());
  return {[=](Entry entry) { table->store(entry.index, entry.score); },
          [=]() mutable {
            table->share();
            op.replaceAllUsesWith(table->asValue());
          }};
}

Consumer KernelLowering::consume(ir::AppendOp op) {
  return sinks[op.getSink()]->append(op.getSource());
}

Consumer KernelLowering::consume(ir::DraftOp op) {
  return sinks[op.getSink()]->draft(
      [=, this](Expr count) { replace(op, {count}); });
}

Consumer KernelLowering::consume(ir::StoreOp op) {
  return {[this, matrix = op.getMatrix()](Entry entry) {
    write(matrix, entry.index, entry.score);
  }};
}

namespace {
struct ConvertTopkToSimtPass
    : topk::impl::ConvertTopkToSimtPassBase<ConvertTopkToSimtPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireSchedule(kernel)) ||
        failed(requireAbsent<ir::SumOp>(kernel, "topk-expand-sums")) ||
        failed(requireAbsent<ir::RunningTotalOp>(kernel,
                                                 "topk-expand-prefixes")) ||
        failed(requireAbsent<ir::KthOp>(kernel, "topk-expand-selections")) ||
        failed(requireAbsent<ir::FirstOp, ir::BestOp, ir::RankingOp>(
            kernel, "topk-expand-cutoffs")) ||
        failed(requireUnscheduled(kernel)))
      return signalPassFailure();
    KernelLowering(kernel).run();
  }

  static LogicalResult requireUnscheduled(ir::KernelOp kernel) {
    WalkResult result = kernel.walk([](Operation *op) -> WalkResult {
      if (isa<SimtDialect>(op->getDialect()))
        return op->emitOpError("is already scheduled");
      return WalkResult::advance();
    });
    return failure(result.wasInterrupted());
  }
};
} // namespace
