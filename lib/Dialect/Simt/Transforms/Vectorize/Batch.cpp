// A value is *uniform* if all lanes have the same, and otherwise *varying*. Ops
// that cannot run on vectors wait in a list until a later op needs one of them.
// One scalar loop over the lanes then runs them all.

#include "Batch.h"

#include "../RareBranches.h"
#include "topk/Dialect/Simt/Utils/Team.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <variant>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// An entry of a buffer has up to this many words, so a load may take every
/// so-manyth element.
constexpr int64_t kMostStride = 3;

namespace {
/// Lane i has the `i32` `first + i * stride`.
struct Progression {
  Expr first;
  int64_t stride;
};

/// The lanes of a varying value: as that, as a vector, or in an array.
using Varying = std::variant<Progression, Value, Array>;

/// The lanes that reach an op: as a vector of `i1`, and as the bits of an
/// integer. Both are null if all do.
struct Mask {
  explicit operator bool() const { return vector != nullptr; }

  Value vector;
  Expr bits;
};

/// Where a load or a store of one element goes.
struct Place {
  Value memory, row, index;
};

class Batch {
public:
  Batch(SimdLoopOp loop, const Accumulators::Copies &copies, int lanes,
        Expr first)
      : e(first.getEmitter()), step(loop->getParentOfType<StepOp>()),
        copies(copies), lanes(lanes) {
    varying[loop.getBody()->getArgument(0)] = Progression{first, 1};
  }

  Mask takeFirst(Expr count) {
    return narrow({}, arith::CmpIOp::create(e, arith::CmpIPredicate::ult,
                                            vectorOf({e.i32(0), 1}),
                                            splat(e, count, lanes)));
  }
  void emit(Block &block, const Mask &mask);

private:
  Mask narrow(const Mask &mask, Value condition);
  Expr isAnyIn(const Mask &mask) {
    return mask ? mask.bits != 0 : e.boolean(true);
  }

  Value vectorOf(Value original);
  Value vectorOf(Progression progression);
  Expr uniform(Value original) { return e(scalars.lookupOrDefault(original)); }
  std::optional<Progression> progressionOf(Value original);
  SetVector<Value> findVaryingInputs(ArrayRef<Operation *> ops);

  Array allocateLanes(Type type);
  void emitForEachLane(ArrayRef<Operation *> ops, const Mask &mask);

  bool isUniform(Operation &op);
  bool tryProgression(Operation &op);
  bool suitsVectors(Operation &op);
  void emitOnVectors(Operation &op, const Mask &mask);
  Expr holdsBatch(const Place &place, Progression index);
  void emitLoad(Operation &op, const Place &place, const Mask &mask);
  void emitStore(Operation &op, const Place &place, const Mask &mask);
  void emitBranch(scf::IfOp op, const Mask &mask);
  SmallVector<Value> emitArm(Block &arm, const Mask &mask);
  void emitLoop(scf::ForOp op, const Mask &mask);

  Emitter &e;
  StepOp step;
  const Accumulators::Copies &copies;
  int lanes;
  /// What the body's values have become. Those from outside it are in neither.
  IRMapping scalars;
  DenseMap<Value, Varying> varying;
};
} // namespace

//===----------------------------------------------------------------------===//
// Values and masks
//===----------------------------------------------------------------------===//

/// The type in which an array holds a lane's value.
static Type getArrayElement(Type type) {
  if (!type.isInteger())
    return type;
  return IntegerType::get(
      type.getContext(),
      llvm::PowerOf2Ceil(std::max(type.getIntOrFloatBitWidth(), 32U)));
}

/// Zero-extends or truncates the integers of a scalar or a vector.
static Value resizeElements(Emitter &e, Value value, Type element) {
  Type from = getElementTypeOrSelf(value.getType());
  if (from == element)
    return value;
  auto vector = dyn_cast<VectorType>(value.getType());
  Type type = vector ? vector.clone(element) : element;
  if (from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
    return arith::ExtUIOp::create(e, type, value);
  return arith::TruncIOp::create(e, type, value);
}

Value Batch::vectorOf(Progression progression) {
  auto offsets = llvm::map_to_vector(llvm::seq(lanes), [&](int lane) {
    return static_cast<int32_t>(lane * progression.stride);
  });
  return arith::AddIOp::create(
      e, splat(e, progression.first, lanes),
      arith::ConstantOp::create(e, e.getI32VectorAttr(offsets)));
}

/// LLVM merges the copies that repeated calls make.
Value Batch::vectorOf(Value original) {
  auto found = varying.find(original);
  if (found == varying.end())
    return splat(e, uniform(original), lanes);
  if (const auto *progression = std::get_if<Progression>(&found->second))
    return vectorOf(*progression);
  if (const auto *vector = std::get_if<Value>(&found->second))
    return *vector;
  const Array &array = std::get<Array>(found->second);
  Value loaded = SimdLoadOp::create(
      e, VectorType::get(lanes, array.getType().getElementType()),
      array.getValue(), /*row=*/nullptr, e.i32(0));
  return resizeElements(e, loaded, original.getType());
}

std::optional<Progression> Batch::progressionOf(Value original) {
  auto found = varying.find(original);
  if (found == varying.end())
    return Progression{uniform(original), 0};
  const auto *progression = std::get_if<Progression>(&found->second);
  return progression ? std::optional(*progression) : std::nullopt;
}

SetVector<Value> Batch::findVaryingInputs(ArrayRef<Operation *> ops) {
  SetVector<Value> inputs;
  for (Operation *op : ops)
    op->walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (varying.contains(operand))
          inputs.insert(operand);
    });
  return inputs;
}

Mask Batch::narrow(const Mask &mask, Value condition) {
  // A lane outside the mask may hold poison, which `and` would let through.
  if (mask)
    condition = arith::SelectOp::create(e, mask.vector, condition,
                                        splat(e, e.boolean(false), lanes));
  Value word = vector::BitCastOp::create(
      e, VectorType::get(1, e.getIntegerType(lanes)), condition);
  return {condition, e(vector::ExtractOp::create(e, word, 0))};
}

//===----------------------------------------------------------------------===//
// One lane at a time
//===----------------------------------------------------------------------===//

Array Batch::allocateLanes(Type type) {
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPoint(step);
  return Team(e).allocate(lanes, getArrayElement(type));
}

/// The results that later ops use are left in arrays.
void Batch::emitForEachLane(ArrayRef<Operation *> ops, const Mask &mask) {
  if (ops.empty())
    return;
  DenseSet<Operation *> members(ops.begin(), ops.end());
  auto isOutside = [&](Operation *user) {
    return !members.contains(
        ops.front()->getBlock()->findAncestorOpInBlock(*user));
  };
  SmallVector<std::pair<Value, Array>> results;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), isOutside))
        results.emplace_back(result, allocateLanes(result.getType()));

  SmallVector<std::pair<Value, Varying>> inputs;
  auto runLane = [&](Expr lane) {
    IRMapping mapping = scalars;
    for (const auto &[input, form] : inputs) {
      const auto *progression = std::get_if<Progression>(&form);
      mapping.map(input, progression
                             ? progression->first + lane * progression->stride
                             : resizeElements(e, std::get<Array>(form)[lane],
                                              input.getType()));
    }
    for (Operation *op : ops)
      e.clone(*op, mapping);
    for (const auto &[result, array] : results)
      array.store(lane, e(resizeElements(e, mapping.lookup(result),
                                         array.getType().getElementType())));
  };
  e.when(isAnyIn(mask), [&] {
    // To take a lane from a vector, LLVM would store all of it for each.
    for (Value input : findVaryingInputs(ops)) {
      Varying form = varying[input];
      if (const auto *vector = std::get_if<Value>(&form)) {
        Array array = allocateLanes(input.getType());
        SimdStoreOp::create(
            e, resizeElements(e, *vector, array.getType().getElementType()),
            array.getValue(), /*row=*/nullptr, e.i32(0));
        form = array;
      }
      inputs.emplace_back(input, form);
    }
    if (!mask)
      return e.loop(e.i32(0), lanes, 1, runLane);
    e.loopWhile(
        {mask.bits.resize(std::max(lanes, 32))},
        [](const Exprs &left) { return left[0] != 0; },
        [&](const Exprs &left) -> Exprs {
          runLane(
              e.emit<math::CountTrailingZerosOp>(Value(left[0])).resize(32));
          return {left[0] & (left[0] - 1)};
        });
  });
  for (const auto &[result, array] : results)
    varying[result] = array;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static std::optional<Place> getPlace(Operation &op) {
  return TypeSwitch<Operation *, std::optional<Place>>(&op)
      .Case<LoadOp, StoreOp>(
          [](auto op) { return Place{op.getArray(), Value(), op.getIndex()}; })
      .Case<GlobalLoadOp, GlobalStoreOp>([](auto op) {
        return Place{op.getMatrix(), op.getRow(), op.getColumn()};
      })
      .Default(std::nullopt);
}

/// Whether the memory has the elements of all lanes, in the mask or not, and
/// those between them.
Expr Batch::holdsBatch(const Place &place, Progression index) {
  Expr size;
  if (place.row) {
    size = getRowWidth(e, place.memory, uniform(place.row));
  } else {
    auto type = cast<ArrayType>(place.memory.getType());
    size = e.i32(type.getSize());
    if (type.getMemory() == Memory::Slots)
      size = size * e.emit<SlotsOp>();
  }
  return index.first.resize(64) + lanes * index.stride <= size.resize(64);
}

/// Reading what no lane asked for is harmless within the memory's bounds.
void Batch::emitLoad(Operation &op, const Place &place, const Mask &mask) {
  Progression index = *progressionOf(place.index);
  Value result = op.getResult(0);
  auto atOnce = [&]() -> Exprs {
    Value all = SimdLoadOp::create(
        e, VectorType::get(lanes * index.stride, result.getType()),
        place.memory, uniform(place.row), index.first);
    if (index.stride == 1)
      return {e(all)};
    auto picks = llvm::map_to_vector(
        llvm::seq(lanes), [&](int lane) { return lane * index.stride; });
    return {e(vector::ShuffleOp::create(e, all, all, picks))};
  };
  Value loaded = e.choose(
      holdsBatch(place, index), atOnce,
      [&]() -> Exprs {
        emitForEachLane(&op, mask);
        return {e(vectorOf(result))};
      },
      Likely::Then)[0];
  varying[result] = loaded;
}

void Batch::emitStore(Operation &op, const Place &place, const Mask &mask) {
  bool isExclusive =
      cast<AccessOpInterface>(op).getAccess().kind == Access::Kind::Exclusive;
  e.when(
      mask ? mask.bits == -1 : e.boolean(true),
      [&] {
        SimdStoreOp::create(e, vectorOf(op.getOperand(0)), place.memory,
                            uniform(place.row),
                            progressionOf(place.index)->first, isExclusive);
      },
      [&] { emitForEachLane(&op, mask); }, Likely::Then);
}

//===----------------------------------------------------------------------===//
// Branches and loops
//===----------------------------------------------------------------------===//

int simt::countVectorOps(Block &block) {
  int count = 0;
  for (Operation &op : block.without_terminator()) {
    count += op.hasTrait<OpTrait::ConstantLike>() ? 0 : 1;
    if (auto branch = dyn_cast<scf::IfOp>(op); branch && !isRareBranch(branch))
      for (Region *arm : branch.getRegions())
        count += arm->empty() ? 0 : countVectorOps(arm->front());
    if (auto loop = dyn_cast<scf::ForOp>(op); loop && loop.getNumResults() != 0)
      count += countVectorOps(*loop.getBody());
  }
  return count;
}

/// Gives the vectors that the arm yields.
SmallVector<Value> Batch::emitArm(Block &arm, const Mask &mask) {
  ValueRange yielded = arm.getTerminator()->getOperands();
  auto run = [&] {
    emit(arm, mask);
    return llvm::map_to_vector<4>(
        yielded, [&](Value value) { return e(vectorOf(value)); });
  };
  auto skip = [&] {
    return llvm::map_to_vector<4>(yielded, [&](Value value) {
      return e(splat(e, e.constant(value.getType(), 0), lanes));
    });
  };
  // A test of the mask that is mispredicted costs more than a few ops. But what
  // is uniform runs whatever the mask, so it must be safe to.
  constexpr int kFewOps = 12;
  bool alwaysRuns =
      countVectorOps(arm) <= kFewOps && llvm::all_of(arm, [](Operation &op) {
        return isPure(&op) || isa<GetOp, SetOp>(op);
      });
  return Emitter::unwrap(
      e.choose(alwaysRuns ? e.boolean(true) : isAnyIn(mask), run, skip));
}

void Batch::emitBranch(scf::IfOp op, const Mask &mask) {
  Value condition = vectorOf(op.getCondition());
  Mask taken = narrow(mask, condition);
  if (isRareBranch(op))
    return emitForEachLane(llvm::to_vector(llvm::make_pointer_range(
                               op.thenBlock()->without_terminator())),
                           taken);
  SmallVector<Value> then = emitArm(*op.thenBlock(), taken);
  if (!op.elseBlock())
    return;
  Value opposite =
      arith::XOrIOp::create(e, condition, splat(e, e.boolean(true), lanes));
  SmallVector<Value> otherwise =
      emitArm(*op.elseBlock(), narrow(mask, opposite));
  for (auto [result, a, b] : llvm::zip(op.getResults(), then, otherwise))
    varying[result] = Value(arith::SelectOp::create(e, condition, a, b));
}

/// The lanes go round together, since the loop's bounds are uniform.
void Batch::emitLoop(scf::ForOp op, const Mask &mask) {
  auto vectorsOf = [&](ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value value) { return vectorOf(value); });
  };
  auto loop = scf::ForOp::create(
      e, uniform(op.getLowerBound()), uniform(op.getUpperBound()),
      uniform(op.getStep()), vectorsOf(op.getInitArgs()), nullptr,
      op.getUnsignedCmp());
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPointToStart(loop.getBody());
  scalars.map(op.getInductionVar(), loop.getInductionVar());
  for (auto [scalar, vector] :
       llvm::zip(op.getRegionIterArgs(), loop.getRegionIterArgs()))
    varying[scalar] = Value(vector);
  emit(*op.getBody(), mask);
  scf::YieldOp::create(e, vectorsOf(op.getYieldedValues()));
  for (auto [scalar, vector] : llvm::zip(op.getResults(), loop.getResults()))
    varying[scalar] = Value(vector);
}

//===----------------------------------------------------------------------===//
// Choosing each op's form
//===----------------------------------------------------------------------===//

/// Whether running `op` once does for all lanes.
bool Batch::isUniform(Operation &op) {
  auto differs = [&](Operation *nested) {
    auto get = dyn_cast<GetOp>(nested);
    // A variable that the loop sets has one value for each lane.
    bool isSame =
        get ? llvm::none_of(
                  get.getVariable().getUsers(),
                  [&](Operation *user) {
                    return isa<SetOp>(user) &&
                           op.getParentOfType<SimdLoopOp>()->isAncestor(user);
                  })
            : isMemoryEffectFree(nested) ||
                  isa<LoadOp, GlobalLoadOp, scf::IfOp>(nested);
    return WalkResult(success(isSame));
  };
  return findVaryingInputs(&op).empty() && !op.walk(differs).wasInterrupted();
}

/// Keeps an index as a progression where it can, since that shows which
/// accesses are to adjacent elements.
bool Batch::tryProgression(Operation &op) {
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return false;
  std::optional<Progression> a = progressionOf(op.getOperand(0)),
                             b = progressionOf(op.getOperand(1));
  if (!a || !b)
    return false;
  Progression result;
  std::optional<int64_t> factor = getConstantIntValue(op.getOperand(1));
  if (isa<arith::AddIOp>(op))
    result = {a->first + b->first, a->stride + b->stride};
  else if (isa<arith::SubIOp>(op))
    result = {a->first - b->first, a->stride - b->stride};
  else if (factor)
    result = {a->first * *factor, a->stride * *factor};
  else
    return false;
  result.stride = static_cast<int32_t>(result.stride);
  varying[op.getResult(0)] = result;
  return true;
}

bool Batch::suitsVectors(Operation &op) {
  if (!llvm::all_of(op.getResultTypes(), fitsLane))
    return false;
  if (isa<scf::IfOp>(op))
    return true;
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getNumResults() != 0 &&
           llvm::none_of(op.getOperands().take_front(3),
                         [&](Value bound) { return varying.contains(bound); });
  if (isa<GetOp>(op))
    return copies.contains(op.getOperand(0));
  if (auto set = dyn_cast<SetOp>(op))
    return fitsLane(set.getValue().getType());
  if (std::optional<Place> place = getPlace(op)) {
    auto matrix = dyn_cast<ir::MatrixType>(place->memory.getType());
    std::optional<Progression> index = progressionOf(place->index);
    bool isLoad = op.getNumResults() != 0;
    return !(matrix && (matrix.getStrided() || varying.contains(place->row))) &&
           index && index->stride >= 1 &&
           index->stride <= (isLoad ? kMostStride : 1) &&
           (isLoad || fitsLane(op.getOperand(0).getType()));
  }
  // A pure op is safe in the lanes outside the mask too.
  return isa<arith::ArithDialect, math::MathDialect>(op.getDialect()) &&
         isPure(&op) && llvm::all_of(op.getOperandTypes(), fitsLane);
}

void Batch::emitOnVectors(Operation &op, const Mask &mask) {
  if (std::optional<Place> place = getPlace(op))
    return op.getNumResults() != 0 ? emitLoad(op, *place, mask)
                                   : emitStore(op, *place, mask);
  TypeSwitch<Operation *>(&op)
      .Case([&](scf::IfOp branch) { emitBranch(branch, mask); })
      .Case([&](scf::ForOp loop) { emitLoop(loop, mask); })
      .Case([&](GetOp get) {
        varying[get] = Value(Variable(e, copies.at(get.getVariable())).get());
      })
      .Case([&](SetOp set) {
        Value copy = copies.lookup(set.getVariable());
        // A variable without copies is a flag.
        if (!copy)
          return e.when(isAnyIn(mask), [&] { e.clone(op, scalars); });
        Variable variable(e, copy);
        Value value = vectorOf(set.getValue());
        if (mask)
          value =
              arith::SelectOp::create(e, mask.vector, value, variable.get());
        variable.set(e(value));
      })
      .Default([&](Operation *) {
        if (tryProgression(op))
          return;
        auto operands = llvm::map_to_vector(
            op.getOperands(), [&](Value operand) { return vectorOf(operand); });
        Operation *copy = cloneOnVectors(e, op, operands);
        for (auto [result, vector] :
             llvm::zip(op.getResults(), copy->getResults()))
          varying[result] = Value(vector);
      });
}

void Batch::emit(Block &block, const Mask &mask) {
  SetVector<Operation *> waiting;
  auto usesWaiting = [&](Operation *op) {
    return WalkResult(failure(llvm::any_of(op->getOperands(), [&](Value value) {
      return waiting.contains(value.getDefiningOp());
    })));
  };
  auto isHeldUp = [&](Operation &op) {
    return op.walk(usesWaiting).wasInterrupted();
  };
  for (Operation &op : block.without_terminator()) {
    if (isOpTriviallyDead(&op))
      continue;
    e.setLoc(op.getLoc());
    bool isOnce = !isHeldUp(op) && isUniform(op);
    // These two need uniform operands, which one that waits will not be.
    bool isBlocked = (getPlace(op) || isa<scf::ForOp>(op)) && isHeldUp(op);
    if (!isOnce && (isBlocked || !suitsVectors(op))) {
      waiting.insert(&op);
      continue;
    }
    if (isHeldUp(op) || !isMemoryEffectFree(&op))
      emitForEachLane(waiting.takeVector(), mask);
    isOnce ? void(e.clone(op, scalars)) : emitOnVectors(op, mask);
  }
  emitForEachLane(waiting.getArrayRef(), mask);
}

void simt::emitBatch(SimdLoopOp loop, const Accumulators::Copies &copies,
                     int lanes, Expr first, std::optional<Expr> count) {
  Batch batch(loop, copies, lanes, first);
  batch.emit(*loop.getBody(), count ? batch.takeFirst(*count) : Mask());
}
