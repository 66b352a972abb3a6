#include "topk/Dialect/Simt/Transforms/Passes.h"
#include "topk/Dialect/Simt/Utils/Sets.h"

#include "mlir/IR/Dominance.h"

namespace topk::simt {
#define GEN_PASS_DEF_EXPANDRUNSPASS
#include "topk/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace topk::simt

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// The elements of runs that a thread may hold at once.
constexpr int kMostHeld = 64;

static Expr indexInRun(Expr thread, int64_t place, int64_t length) {
  return addWithoutWrap(thread * length, thread.like(place));
}

namespace {
/// The gathers that read one row of a matrix at the places of a thread's run.
struct HeldRun {
  /// Whether the run is a whole number of vectors.
  bool fillsVectors() const;
  /// Whether this thread can load it so.
  Expr isAligned(const Thread &thread) const;
  /// Both of these give the run as the words of its vectors.
  Exprs loadVectors(const Thread &thread) const;
  Exprs gatherWords(const Thread &thread) const;
  Exprs gatherElements(const Thread &thread) const;
  /// Takes the run's words from the front of `words`, and gives its elements.
  Exprs unpack(ArrayRef<Expr> &words) const;

  ir::MatrixType getType() const {
    return cast<ir::MatrixType>(matrix.getType());
  }

  Value matrix, row, otherwise;
  int length;
  SmallVector<ir::GatherOp> gathers = {};
};

/// Runs that one step loads, just ahead of the first step that needs any.
struct RunLoader {
  Exprs load(const Thread &thread) const;
  void replaceGathers();

  StepOp before;
  SmallVector<HeldRun> runs = {};
};
} // namespace

bool HeldRun::fillsVectors() const {
  ir::MatrixType type = getType();
  // A type that exists only in memory has no bits for every `otherwise`.
  return !type.getStrided() && type.getStoredType() == type.getElementType() &&
         type.getElementWidth() <= 32 &&
         length * type.getElementWidth() % (8 * kVectorBytes) == 0;
}

Expr HeldRun::isAligned(const Thread &thread) const {
  Emitter &e = thread.id.getEmitter();
  Expr address = e.emit<AddressOp>(matrix, row, Value(e.i32(0))).resize(32);
  return ((address & (kVectorBytes - 1)) == 0) &
         (indexInRun(thread.id, length - 1, length) <
          getRowWidth(e, matrix, e(row)));
}

Exprs HeldRun::loadVectors(const Thread &thread) const {
  Emitter &e = thread.id.getEmitter();
  Expr first = indexInRun(thread.id, 0, length);
  Exprs words;
  for (int64_t i = 0;
       i < length * getType().getElementWidth() / (8 * kVectorBytes); ++i)
    words.append(e.wrap(
        VectorLoadOp::create(e, matrix, row, first, e.i32(i)).getResults()));
  return words;
}

Exprs HeldRun::gatherElements(const Thread &thread) const {
  return llvm::map_to_vector<4>(llvm::seq(length), [&](int place) {
    return thread.id.getEmitter().emit<ir::GatherOp>(
        matrix, row, Value(indexInRun(thread.id, place, length)), otherwise);
  });
}

Exprs HeldRun::gatherWords(const Thread &thread) const {
  Exprs words;
  int64_t bit = 0;
  for (Expr element : gatherElements(thread)) {
    if (bit == 0)
      words.push_back(thread.id.like(0));
    words.back() = words.back() | (element.bits().resize(32) << bit);
    bit = (bit + element.getWidth()) % 32;
  }
  return words;
}

Exprs HeldRun::unpack(ArrayRef<Expr> &words) const {
  unsigned width = getType().getElementWidth();
  Exprs elements;
  while (std::ssize(elements) < length) {
    Expr word = words.consume_front();
    for (int64_t bit = 0; bit < 32; bit += width)
      elements.push_back(
          (word >> bit).resize(width).bitcast(otherwise.getType()));
  }
  return elements;
}

/// Gives the elements of each run in turn. One branch serves all the matrices,
/// and nothing inside it waits for a vector.
Exprs RunLoader::load(const Thread &thread) const {
  Emitter &e = thread.id.getEmitter();
  auto wide =
      llvm::make_filter_range(runs, std::mem_fn(&HeldRun::fillsVectors));
  Expr isAligned = e.boolean(true);
  for (const HeldRun &run : wide)
    isAligned = isAligned & run.isAligned(thread);
  auto readAll = [&](auto read) {
    Exprs words;
    for (const HeldRun &run : wide)
      words.append((run.*read)(thread));
    return words;
  };
  Exprs words = e.choose(
      isAligned, [&] { return readAll(&HeldRun::loadVectors); },
      [&] { return readAll(&HeldRun::gatherWords); }, Likely::Then);

  Exprs elements;
  for (ArrayRef<Expr> rest = words; const HeldRun &run : runs)
    elements.append(run.fillsVectors() ? run.unpack(rest)
                                       : run.gatherElements(thread));
  return elements;
}

void RunLoader::replaceGathers() {
  Emitter e(before);
  Exprs held = Team(e).compute(std::bind_front(&RunLoader::load, this));
  for (ArrayRef<Expr> rest = held; const HeldRun &run : runs) {
    for (ir::GatherOp gather : run.gathers) {
      auto index = gather.getColumn().getDefiningOp<InRunOp>();
      gather.replaceAllUsesWith(Value(rest[index.getPlace()]));
      gather.erase();
    }
    rest = rest.drop_front(run.length);
  }
}

/// Gives a gather to a run that is, or can be, loaded before its step.
static void hold(ir::GatherOp gather, int length, StepOp step,
                 SmallVectorImpl<RunLoader> &loaders,
                 const DominanceInfo &dominance) {
  HeldRun wanted{gather.getMatrix(),
                 gather.getRow(),
                 gather.getOtherwise(),
                 length,
                 {gather}};
  auto canLoadBefore = [&](StepOp later) {
    return dominance.dominates(later, step) &&
           dominance.properlyDominates(wanted.row, later) &&
           dominance.properlyDominates(wanted.otherwise, later);
  };
  if (!canLoadBefore(step))
    return;
  if (loaders.empty() || !canLoadBefore(loaders.back().before))
    loaders.push_back({step});
  int held = length;
  for (HeldRun &run : loaders.back().runs) {
    if (std::tie(run.matrix, run.row, run.otherwise, run.length) ==
        std::tie(wanted.matrix, wanted.row, wanted.otherwise, length))
      return run.gathers.push_back(gather);
    held += run.length;
  }
  if (held <= kMostHeld)
    loaders.back().runs.push_back(wanted);
}

/// A function of an entry may have its own `topk.row`. This gives the gathers
/// of all runs the same one, ahead of their steps.
static void hoistRows(ir::KernelOp kernel) {
  Value row;
  kernel.walk([&](ir::GatherOp gather) {
    if (!gather.getColumn().getDefiningOp<InRunOp>() ||
        !gather.getRow().getDefiningOp<ir::RowIndexOp>())
      return;
    if (!row) {
      auto builder = OpBuilder::atBlockBegin(kernel.getBody());
      for (AssignOp assign : kernel.getOps<AssignOp>())
        builder.setInsertionPointAfter(assign);
      row = ir::RowIndexOp::create(builder, gather.getLoc());
    }
    gather.getRowMutable().assign(row);
  });
}

namespace {
struct ExpandRunsPass : simt::impl::ExpandRunsPassBase<ExpandRunsPass> {
  void runOnOperation() override {
    ir::KernelOp kernel = getOperation();
    if (failed(requireSchedule(kernel)))
      return signalPassFailure();

    hoistRows(kernel);
    SmallVector<RunLoader> loaders;
    kernel.walk([&](ir::GatherOp gather) {
      auto index = gather.getColumn().getDefiningOp<InRunOp>();
      auto step = gather->getParentOfType<StepOp>();
      // A run of one element gains nothing from an early load.
      if (index && step && index.getLength() > 1 &&
          index.getThread() == step.getBody()->getArgument(0))
        hold(gather, static_cast<int>(index.getLength()), step, loaders,
             getAnalysis<DominanceInfo>());
    });
    for (RunLoader &loader : loaders)
      loader.replaceGathers();

    kernel.walk([](InRunOp op) {
      Emitter e(op);
      op.replaceAllUsesWith(
          Value(indexInRun(e(op.getThread()), op.getPlace(), op.getLength())));
      op.erase();
    });
  }
};
} // namespace
