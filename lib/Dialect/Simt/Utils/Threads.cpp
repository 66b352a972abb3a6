#include "topk/Dialect/Simt/Utils/Threads.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Variable::Variable(Expr initial)
    : e(&initial.getEmitter()),
      variable(VariableOp::create(
          *e, VariableType::get(e->getContext(), initial.getType()), initial)) {
}

Expr Variable::get() const { return e->emit<GetOp>(variable); }

void Variable::set(Expr value) const { SetOp::create(*e, variable, value); }

Array Array::allocate(Emitter &e, int64_t size, Type elementType) {
  auto type = ArrayType::get(e.getContext(), size, elementType);
  return {e, AllocOp::create(e, type, /*offset=*/nullptr)};
}

Array Array::zeros(Emitter &e, int64_t size, Type elementType) {
  Array result = allocate(e, size, elementType);
  ClearOp::create(e, result.array);
  return result;
}

Array Array::in(Value block) const {
  Array result = *this;
  result.block = block;
  return result;
}

Expr Array::operator[](Operand index) const {
  return e->emit<LoadOp>(array, getIndex(index), block);
}

void Array::store(Operand index, Expr value) const {
  StoreOp::create(*e, value, array, getIndex(index), block, false);
}

void Array::storeClaimed(Operand index, Expr value) const {
  StoreOp::create(*e, value, array, getIndex(index), block, true);
}

Expr Array::add(Operand index, Expr value) const {
  return e->emit<AtomicAddOp>(value, array, getIndex(index), block);
}

Expr simt::addWithoutWrap(Expr a, Expr b) {
  return a.getEmitter().emit<arith::AddIOp>(Value(a), Value(b),
                                            arith::IntegerOverflowFlags::nuw);
}

Expr simt::limitCapacity(Emitter &e, int64_t entries) {
  return min(e.emit<CapacityLimitOp>(), entries);
}

Expr simt::getRowWidth(Emitter &e, Value matrix, Expr row) {
  return select(row < e.emit<ir::RowsOp>(matrix), e.emit<ir::ColumnsOp>(matrix),
                0);
}

//===----------------------------------------------------------------------===//
// Warps
//===----------------------------------------------------------------------===//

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

Expr warp::ballot(Expr predicate) {
  return predicate.getEmitter().emit<BallotOp>(predicate);
}

Expr warp::read(Expr value, Expr lane) {
  return shuffle(value, ShuffleMode::Lane, lane);
}

Expr warp::exchange(Expr value, int distance) {
  return shuffle(value, ShuffleMode::Xor, value.getEmitter().i32(distance));
}

Expr Thread::uniformWarp() const { return warp::read(warp(), id.like(0)); }

Expr warp::reduce(Combiner combiner, Expr value, int lanes) {
  Emitter &e = value.getEmitter();
  if (value.getWidth() == 32 && lanes == kWarpSize)
    return e.emit<WarpReduceOp>(combiner, value);
  if (value.getWidth() > 32 &&
      (combiner == Combiner::UMin || combiner == Combiner::UMax)) {
    // The high half decides, and the low half breaks its ties.
    unsigned width = value.getWidth(), half = width / 2;
    Expr high = (value >> half).resize(half), low = value.resize(half);
    Expr bestHigh = reduce(combiner, high, lanes);
    Expr bestLow = reduce(
        combiner,
        select(high == bestHigh, low, identity(e, combiner, low.getType())),
        lanes);
    return (bestHigh.resize(width) << half) | bestLow.resize(width);
  }
  for (int distance = 1; distance < lanes; distance *= 2)
    value = combine(combiner, value, exchange(value, distance));
  return value;
}

Expr warp::inclusiveSum(const Thread &thread, Expr value, int lanes) {
  Emitter &e = value.getEmitter();
  for (int distance = 1; distance < lanes; distance *= 2) {
    Expr earlier = shuffle(value, ShuffleMode::Up, e.i32(distance));
    value = select(thread.lane() >= distance, value + earlier, value);
  }
  return value;
}

//===----------------------------------------------------------------------===//
// Blocks and clusters
//===----------------------------------------------------------------------===//

Team::Team(Emitter &e)
    : e(e), scheduleAttr(getSchedule(e.getInsertionBlock()->getParentOp())),
      cluster(runsOnCluster(e.getInsertionBlock())) {}

Expr Team::block() const { return cluster ? e.emit<BlockOp>() : e.i32(0); }

Expr Team::blocks() const { return cluster ? e.emit<BlocksOp>() : e.i32(1); }

Value Team::leader() const { return cluster ? e.i32(0) : Value(); }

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
                      [&](const Exprs &id) { return body({id[0]}); }));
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

Expr Team::perWarp(const Thread &thread, const Array &array,
                   Operand otherwise) const {
  Expr value = array[thread.lane() & (warps() - 1)];
  return select(thread.lane() < warps(), value, otherwise);
}

Exprs Team::acrossBlocks(
    const Array &array, Expr otherwise,
    function_ref<Exprs(const Thread &, Expr)> summarize) const {
  // Remote reads are slow enough to be worth a barrier to avoid.
  constexpr int kMaxResults = 2;
  Array shared = Array::allocate(e, kMaxResults, otherwise.getType());
  int64_t count = 0;
  step([&](const Thread &thread) {
    e.when(thread.id < kWarpSize, [&] {
      Expr theirs = e.choose(
          thread.id < blocks(),
          [&]() -> Exprs { return {array.in(thread.id)[0]}; },
          [&]() -> Exprs { return {otherwise}; })[0];
      Exprs summary = summarize(thread, theirs);
      assert(summary.size() <= kMaxResults);
      e.when(thread.id == 0, [&] {
        for (Expr value : summary)
          shared.store(count++, value);
      });
    });
  });
  Exprs results;
  for (int64_t i = 0; i < count; ++i)
    results.push_back(shared[i]);
  return results;
}

Expr Team::combineBlocks(Combiner combiner, const Array &array) const {
  return acrossBlocks(array,
                      identity(e, combiner, array.getType().getElementType()),
                      [&](const Thread &, Expr theirs) -> Exprs {
                        return {warp::reduce(combiner, theirs)};
                      })[0];
}

Exprs Team::acrossWarps(ArrayRef<Combiner> combiners,
                        const Exprs &values) const {
  if (warps() == 1)
    return values;
  SmallVector<Array> arrays;
  for (Expr value : values)
    arrays.push_back(Array::allocate(e, warps(), value.getType()));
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
      results.push_back(warp::reduce(combiner, value));
    }
    return results;
  });
}

Expr Team::reduce(Combiner combiner, const Variable &variable) const {
  Exprs ofWarp = compute([&](const Thread &) -> Exprs {
    return {warp::reduce(combiner, variable.get())};
  });
  Expr total = acrossWarps(combiner, ofWarp)[0];
  if (!cluster)
    return total;

  Array ofBlock = Array::allocate(e, 1, total.getType());
  step([&](const Thread &thread) {
    e.when(thread.id == 0, [&] { ofBlock.store(0, total); });
  });
  return combineBlocks(combiner, ofBlock);
}
