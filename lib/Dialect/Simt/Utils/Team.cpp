#include "topk/Dialect/Simt/Utils/Team.h"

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

static Expr shuffle(Expr value, ShuffleMode mode, Expr operand) {
  if (value.isFloat())
    return shuffle(value.bits(), mode, operand).bitcast(value.getType());
  Emitter &e = value.getEmitter();
  Expr result = value.like(0);
  for (unsigned bit = 0; bit < value.getWidth(); bit += 32) {
    Expr word = e.emit<ShuffleOp>((value >> bit).resize(32), mode, operand);
    result = result | (word.resize(value.getWidth()) << bit);
  }
  return result;
}

Expr Thread::ballot(Expr predicate) const {
  return predicate.getEmitter().emit<BallotOp>(predicate);
}

Expr Thread::readLane(Expr value, Expr lane) const {
  return shuffle(value, ShuffleMode::Lane, lane);
}

Expr Thread::exchange(Expr value, int distance) const {
  return shuffle(value, ShuffleMode::Xor, value.getEmitter().i32(distance));
}

Expr Thread::uniformWarp() const { return readLane(warp(), id.like(0)); }

Expr Thread::warpReduce(Combiner combiner, Expr value,
                        std::optional<int> group) const {
  Emitter &e = value.getEmitter();
  if (value.getWidth() == 32 && group.value_or(lanes) == kWarpSize)
    return e.emit<WarpReduceOp>(combiner, value);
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
  return value;
}

Expr Thread::warpScan(Expr value, std::optional<int> count) const {
  Emitter &e = value.getEmitter();
  for (int distance = 1; distance < count.value_or(lanes); distance *= 2) {
    Expr earlier = shuffle(value, ShuffleMode::Up, e.i32(distance));
    value = select(lane() >= distance, value + earlier, value);
  }
  return value;
}

//===----------------------------------------------------------------------===//
// Blocks and their memory
//===----------------------------------------------------------------------===//

Team::Team(Emitter &e)
    : Team(e, getSchedule(e.getInsertionBlock()->getParentOp())) {}

Team::Team(Emitter &e, ir::ScheduleAttr schedule)
    : TeamSize(schedule), e(e), scheduleAttr(schedule),
      cluster(runsOnCluster(e.getInsertionBlock())) {}

Expr Team::block() const { return cluster ? e.emit<BlockOp>() : e.i32(0); }

Expr Team::blocks() const { return cluster ? e.emit<BlocksOp>() : e.i32(1); }

std::pair<Expr, Expr> Team::shareOf(Expr size) const {
  if (!cluster)
    return {e.i32(0), size};
  // Each part but the last is a whole number of warps long.
  Expr share = (size + blocks() - 1) / blocks();
  share = (share + (lanes() - 1)) & -lanes();
  Expr begin = block() * share;
  return {begin, min(begin + share, size)};
}

Array Team::allocate(int64_t size, Type elementType) const {
  auto type = ArrayType::get(e.getContext(), size, elementType);
  return {e, AllocOp::create(e, type, /*offset=*/nullptr)};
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

Value Team::leader() const { return cluster ? e.i32(0) : Value(); }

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
    e.loop(thread.id + begin, end, threads(), body);
  });
}

void Team::onLeader(Emitter::Body body) const {
  OpBuilder::InsertionGuard guard(e);
  if (cluster)
    e.createBlock(&LeaderOp::create(e).getRegion());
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

static Exprs readFirsts(ArrayRef<Array> arrays) {
  return llvm::map_to_vector<4>(arrays,
                                [](const Array &array) { return array[0]; });
}

Exprs Team::acrossBlocks(
    ArrayRef<Array> arrays, const Exprs &otherwise,
    function_ref<Expr(const Thread &, size_t, Expr)> summarize) const {
  // Remote reads are slow enough to be worth a barrier to avoid.
  SmallVector<Array> results = llvm::map_to_vector(
      otherwise, [&](Expr value) { return allocate(1, value.getType()); });
  step([&](const Thread &thread) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      // Different warps take the arrays, so that their reads overlap.
      Expr lane = thread.id - static_cast<int64_t>(i % warps()) * lanes();
      e.when(lane < lanes(), [&] {
        Expr theirs = e.choose(
            lane < blocks(), [&]() -> Exprs { return {arrays[i].in(lane)[0]}; },
            [&]() -> Exprs { return {otherwise[i]}; })[0];
        Expr summary = summarize(thread, i, theirs);
        e.when(lane == 0, [&] { results[i].store(0, summary); });
      });
    }
  });
  return readFirsts(results);
}

Exprs Team::combineBlocks(ArrayRef<Combiner> combiners,
                          ArrayRef<Array> arrays) const {
  if (!cluster)
    return readFirsts(arrays);
  Exprs identities;
  for (auto [combiner, array] : llvm::zip(combiners, arrays))
    identities.push_back(
        identity(e, combiner, array.getType().getElementType()));
  return acrossBlocks(arrays, identities,
                      [&](const Thread &thread, size_t i, Expr theirs) {
                        return thread.warpReduce(combiners[i], theirs);
                      });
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

Exprs Team::reduce(ArrayRef<Combiner> combiners,
                   ArrayRef<Variable> variables) const {
  Exprs ofWarp = compute([&](const Thread &thread) {
    Exprs results;
    for (auto [combiner, variable] : llvm::zip(combiners, variables))
      results.push_back(thread.warpReduce(combiner, variable.get()));
    return results;
  });
  Exprs totals = acrossWarps(combiners, ofWarp);
  if (!cluster)
    return totals;

  SmallVector<Array> ofBlock = llvm::map_to_vector(
      totals, [&](Expr total) { return allocate(1, total.getType()); });
  step([&](const Thread &thread) {
    e.when(thread.id == 0, [&] {
      for (auto [array, total] : llvm::zip(ofBlock, totals))
        array.store(0, total);
    });
  });
  return combineBlocks(combiners, ofBlock);
}

/// A step that calls `add` with the elements that each block's `arrays` have at
/// each index below `size`, rounded up to whole vectors. It must store them.
void Team::forEachCopy(ArrayRef<Array> arrays, int64_t size,
                       function_ref<void(Expr, const Exprs &)> add) const {
  // A read of another block costs nearly the same at any width.
  int64_t width = kVectorBytes / arrays[0].getType().getElementBytes();
  int64_t vectors = llvm::divideCeilSigned(size, width);
  forEach(0, blocks() * vectors, [&](Expr i) {
    Expr block = i / vectors, first = (i - block * vectors) * width;
    SmallVector<Exprs> theirs(width);
    for (const Array &array : arrays)
      for (int64_t offset = 0; offset < width; ++offset)
        theirs[offset].push_back(array.in(block)[first + offset]);
    for (int64_t offset = 0; offset < width; ++offset)
      add(first + offset, theirs[offset]);
  });
}

Array Team::sumBlocks(const Array &array, int64_t size) const {
  if (!cluster)
    return array;
  Array sum =
      zeros(array.getType().getSize(), array.getType().getElementType());
  forEachCopy(array, size,
              [&](Expr i, const Exprs &theirs) { sum.add(i, theirs[0]); });
  return sum;
}

Totals Team::sumBlocks(const Totals &totals, int64_t size) const {
  if (!cluster)
    return totals;
  Totals sum =
      zeroTotals(totals.size(), e.getIntegerType(32 * totals.halves.size()));
  forEachCopy(totals.halves, size, [&](Expr i, const Exprs &theirs) {
    sum.add(i, Totals::join(theirs));
  });
  return sum;
}
