#include "topk/Dialect/Simt/Utils/Team.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

Expr simt::identity(Emitter &e, Combiner combiner, Type type) {
  Expr zero = e.constant(type, 0);
  switch (combiner) {
  case Combiner::Add:
  case Combiner::UMax:
    return zero;
  case Combiner::UMin:
    return ~zero;
  case Combiner::SMin:
    return ~zero >> 1;
  case Combiner::SMax:
    return ~(~zero >> 1);
  }
  llvm_unreachable("unknown combiner");
}

Expr simt::combine(Combiner combiner, Expr a, Expr b) {
  switch (combiner) {
  case Combiner::Add:
    return a + b;
  case Combiner::UMin:
    return min(a, b);
  case Combiner::UMax:
    return max(a, b);
  case Combiner::SMin:
    return signedMin(a, b);
  case Combiner::SMax:
    return signedMax(a, b);
  }
  llvm_unreachable("unknown combiner");
}

//===----------------------------------------------------------------------===//
// Warps
//===----------------------------------------------------------------------===//

static Expr shuffle(Expr value, ShuffleMode mode, Expr operand, int lanes) {
  if (lanes == 1)
    return value;
  if (value.isFloat())
    return shuffle(value.bits(), mode, operand, lanes).bitcast(value.getType());
  Emitter &e = value.getEmitter();
  Expr result = value.like(0);
  for (unsigned bit = 0; bit < value.getWidth(); bit += 32) {
    Expr word = e.emit<ShuffleOp>((value >> bit).resize(32), mode, operand,
                                  lanes, Value());
    result = result | (word.resize(value.getWidth()) << bit);
  }
  return result;
}

Expr Thread::ballot(Expr predicate) const {
  return lanes == 1
             ? predicate.resize(32)
             : predicate.getEmitter().emit<BallotOp>(predicate, lanes, Value());
}

Expr Thread::readLane(Expr value, Expr lane) const {
  return shuffle(value, ShuffleMode::Lane, lane, lanes);
}

Expr Thread::exchange(Expr value, int distance) const {
  return shuffle(value, ShuffleMode::Xor, id.like(distance), lanes);
}

Expr Thread::uniformWarp() const {
  return lanes < kWarpSize ? id.like(0) : readLane(warp(), id.like(0));
}

Expr Thread::warpReduce(Combiner combiner, Expr value,
                        std::optional<int> group) const {
  Emitter &e = value.getEmitter();
  bool isWholeWarp = group.value_or(lanes) == kWarpSize;
  if (value.getWidth() == 32 && isWholeWarp)
    return e.emit<WarpReduceOp>(combiner, value);
  if (value.getType().isInteger(64) && combiner == Combiner::Add &&
      isWholeWarp) {
    // Each field is short enough that the warp's sum of it fits a word.
    constexpr int kFieldBits = 27;
    Expr sum = value.like(0);
    for (int bit = 0; bit < 64; bit += kFieldBits) {
      Expr field = (value >> bit).resize(32) & ((1 << kFieldBits) - 1);
      sum = sum + (warpReduce(combiner, field).resize(64) << bit);
    }
    return sum;
  }
  if (value.getWidth() > 32 &&
      (combiner == Combiner::UMin || combiner == Combiner::UMax)) {
    // The high half decides, and the low half breaks its ties.
    unsigned width = value.getWidth(), half = width / 2;
    Expr high = (value >> half).resize(half), low = value.resize(half);
    Expr bestHigh = warpReduce(combiner, high, group);
    Expr bestLow = warpReduce(
        combiner,
        select(high == bestHigh, low, identity(e, combiner, low.getType())),
        group);
    return (bestHigh.resize(width) << half) | bestLow.resize(width);
  }
  for (int distance = 1; distance < group.value_or(lanes); distance *= 2)
    value = combine(combiner, value, exchange(value, distance));
  // The lanes agree already, but the assembler must know that, or it takes
  // every branch on the result for a divergent one.
  return isWholeWarp && value.isFloat() ? readLane(value, e.i32(0)) : value;
}

Expr Thread::warpScan(Expr value, std::optional<int> count) const {
  Emitter &e = value.getEmitter();
  for (int distance = 1; distance < count.value_or(lanes); distance *= 2) {
    Expr earlier = shuffle(value, ShuffleMode::Up, e.i32(distance), lanes);
    value = select(lane() >= distance, value + earlier, value);
  }
  return value;
}

//===----------------------------------------------------------------------===//
// Blocks and their memory
//===----------------------------------------------------------------------===//

Team::Team(Emitter &e) : Team(e, e.getSchedule()) {}

Team::Team(Emitter &e, ir::ScheduleAttr schedule)
    : TeamSize(schedule), e(e), scheduleAttr(schedule),
      distributed(simt::isDistributed(e.getInsertionBlock())) {}

Expr Team::block() const { return distributed ? e.emit<BlockOp>() : e.i32(0); }

Expr Team::blocks() const {
  return distributed ? e.emit<BlocksOp>() : e.i32(1);
}

Expr Share::firstOf(const Thread &thread) const {
  return begin + thread.id + thread.warp() * (warpStep - thread.lanes);
}

Expr Share::firstOfWarp(const Thread &thread) const {
  return begin + thread.uniformWarp() * warpStep;
}

std::pair<Expr, Expr> Team::partOf(Expr begin, Expr end) const {
  if (!distributed)
    return {begin, end};
  Expr size = end - begin, part = (size + blocks() - 1) / blocks();
  Expr first = min(block() * part, size);
  return {begin + first, begin + min(first + part, size)};
}

Share Team::shareOf(Expr size, int depth) const {
  // The blocks of a grid take turns at each warp's batch. Neighbours are often
  // alike, so this keeps any one block from finding most of a set's entries.
  if (int64_t perWarp = int64_t{lanes()} * depth; isGrid())
    return {block() * perWarp, size, lanes(), blocks() * perWarp,
            blocks() * (perWarp * warps())};
  Share whole{e.i32(0), size, threads(), e.i32(lanes()),
              e.i32(int64_t{threads()} * depth)};
  if (!distributed)
    return whole;
  // Each part but the last is a whole number of warps long.
  Expr part = (size + blocks() - 1) / blocks();
  part = (part + (lanes() - 1)) & -lanes();
  whole.begin = block() * part;
  whole.end = min(whole.begin + part, size);
  return whole;
}

static Array allocateIn(Emitter &e, Memory memory, int64_t size,
                        Type elementType, bool zeroed = false) {
  auto type = ArrayType::get(e.getContext(), size, elementType, memory);
  return {e, AllocOp::create(e, type, /*offset=*/nullptr, zeroed)};
}

Array Team::allocate(int64_t size, Type elementType) const {
  return allocateIn(e, Memory::Shared, size, elementType);
}

Array Team::zeros(int64_t size, Type elementType) const {
  Array array = allocate(size, elementType);
  ClearOp::create(e, array.getValue());
  return array;
}

Totals Team::zeroTotals(int64_t size, Type totalType) const {
  Totals totals;
  for (unsigned bit = 0; bit < totalType.getIntOrFloatBitWidth(); bit += 32)
    totals.halves.push_back(zeros(size, e.getI32Type()));
  return totals;
}

Value Team::leader() const { return isCluster() ? e.i32(0) : Value(); }

Array Team::allocateInWorkspace(int64_t size, Type elementType,
                                Memory memory) const {
  return allocateIn(e, memory, size, elementType);
}

Array Team::zerosInWorkspace(int64_t size, Type elementType) const {
  // A `zeroed` array is cleared at the launch's start, which spares a barrier
  // of the team. In a loop, the array must instead be cleared in every round.
  bool isUsedOnce =
      !e.getBlock()->getParent()->getParentOfType<LoopLikeOpInterface>();
  Array array = allocateIn(e, Memory::Workspace, size, elementType, isUsedOnce);
  if (!isUsedOnce)
    onLeader([&] { ClearOp::create(e, array.getValue()); });
  return array;
}

Array Team::makeCounter() const {
  return isGrid() ? zerosInWorkspace(1, e.getI32Type())
                  : zeros(1, e.getI32Type());
}

Expr Team::readCounter(const Array &counter) const {
  if (!leader())
    return counter[0];
  // Only the leader's counter is not 0, so the blocks' sum is its value.
  return fetch(fromEachBlock(counter, [](const Thread &thread, Expr count) {
    return thread.warpReduce(Combiner::Add, count);
  }))[0];
}

//===----------------------------------------------------------------------===//
// Steps and barriers
//===----------------------------------------------------------------------===//

void Team::step(function_ref<void(const Thread &)> body) const {
  compute([&](const Thread &thread) {
    body(thread);
    return Exprs();
  });
}

Exprs Team::compute(function_ref<Exprs(const Thread &)> body) const {
  // The result types are known only once the body has been emitted.
  auto draft = StepOp::create(e, TypeRange());
  SmallVector<Value> yielded = Emitter::unwrap(
      e.fill<YieldOp>(draft.getRegion(), e.getI32Type(),
                      [&](const Exprs &id) { return body({id[0], lanes()}); }));
  auto op = StepOp::create(e, ValueRange(yielded).getTypes());
  op.getRegion().takeBody(draft.getRegion());
  draft.erase();
  return e.wrap(op.getResults());
}

void Team::forEach(Operand begin, Operand end,
                   function_ref<void(Expr)> body) const {
  step([&](const Thread &thread) {
    if (isCpu())
      return forEachInWarp(thread, begin, end, body);
    e.loop(thread.id + begin, end, threads(), body);
  });
}

void Team::forEachInWarp(const Thread &thread, Operand begin, Operand end,
                         function_ref<void(Expr)> body) const {
  // The emulator checks a CPU's schedule on a GPU, which has no vectors.
  if (!e.getBlock()->getParent()->getParentOfType<ir::KernelOp>().runsOnCpu())
    return e.loop(thread.lane() + begin, end, lanes(), body);
  auto loop =
      SimdLoopOp::create(e, begin.beside(thread.id), end.beside(thread.id));
  e.fill<YieldOp>(loop.getRegion(), e.getI32Type(), [&](const Exprs &number) {
    body(number[0]);
    return Exprs();
  });
}

void Team::onLeader(Emitter::Body body) const {
  OpBuilder::InsertionGuard guard(e);
  if (distributed)
    e.createBlock(&LeaderOp::create(e).getRegion());
  body();
}

void Team::onEachBlock(Emitter::Body body) const {
  OpBuilder::InsertionGuard guard(e);
  if (distributed)
    e.createBlock(&EachBlockOp::create(e).getRegion());
  body();
}

void Team::once(Emitter::Body body) const {
  onLeader([&] {
    step([&](const Thread &thread) { e.when(thread.id == 0, body); });
  });
}

void Team::barrier() const { BarrierOp::create(e, Scope::Block); }

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

Expr Team::perWarp(const Thread &thread, const Array &array,
                   Operand otherwise) const {
  Expr value = array[thread.lane() & (warps() - 1)];
  return select(thread.lane() < warps(), value, otherwise);
}

Exprs Team::acrossWarps(ArrayRef<Combiner> combiners,
                        const Exprs &values) const {
  if (warps() == 1)
    return values;
  SmallVector<Array> arrays;
  for (Expr value : values)
    arrays.push_back(allocate(warps(), value.getType()));
  step([&](const Thread &thread) {
    e.when(thread.lane() == 0, [&] {
      for (auto [array, value] : llvm::zip(arrays, values))
        array.store(thread.warp(), value);
    });
  });
  return compute([&](const Thread &thread) {
    Exprs results;
    for (auto [combiner, array] : llvm::zip(combiners, arrays)) {
      // A repeated value changes a sum, but no minimum or maximum.
      Expr value = combiner == Combiner::Add
                       ? perWarp(thread, array, 0)
                       : array[thread.lane() & (warps() - 1)];
      results.push_back(thread.warpReduce(combiner, value));
    }
    return results;
  });
}

Exprs Team::reduceInBlock(ArrayRef<Combiner> combiners,
                          ArrayRef<Variable> variables) const {
  Exprs ofWarp = compute([&](const Thread &thread) {
    Exprs results;
    for (auto [combiner, variable] : llvm::zip(combiners, variables))
      results.push_back(thread.warpReduce(combiner, variable.get()));
    return results;
  });
  return acrossWarps(combiners, ofWarp);
}
