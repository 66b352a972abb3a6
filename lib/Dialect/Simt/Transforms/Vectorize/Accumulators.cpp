#include "Accumulators.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

bool simt::fitsLane(Type type) {
  return type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64;
}

Value simt::splat(Emitter &e, Value scalar, int lanes) {
  return vector::BroadcastOp::create(
      e, VectorType::get(lanes, scalar.getType()), scalar);
}

Operation *simt::cloneOnVectors(Emitter &e, Operation &op,
                                ValueRange operands) {
  Operation *copy = e.clone(op);
  copy->setOperands(operands);
  auto shape = cast<VectorType>(operands.front().getType());
  for (Value result : copy->getResults())
    result.setType(shape.clone(result.getType()));
  return copy;
}

static bool isSum(Operation *op) {
  return isa<arith::AddIOp, arith::AddFOp>(op);
}

static bool isExtreme(Operation *op) {
  return isa<arith::MinUIOp, arith::MaxUIOp, arith::MinSIOp, arith::MaxSIOp,
             arith::MinNumFOp, arith::MaxNumFOp, arith::MinimumFOp,
             arith::MaximumFOp>(op);
}

/// If `set` combines its variable with a term, this moves the read and the
/// combination right before it, and returns the combination.
static Operation *gatherAccumulation(SetOp set) {
  Operation *combiner = set.getValue().getDefiningOp();
  if (!combiner || !(isSum(combiner) || isExtreme(combiner)) ||
      !combiner->hasOneUse())
    return nullptr;
  auto getsVariable = [&](Value operand) {
    auto get = operand.getDefiningOp<GetOp>();
    return get && get.getVariable() == set.getVariable() && get->hasOneUse() &&
           get->getBlock() == set->getBlock();
  };
  auto found = llvm::find_if(combiner->getOperands(), getsVariable);
  if (found == combiner->getOperands().end())
    return nullptr;
  Operation *get = (*found).getDefiningOp();
  auto setsInBetween = [&](Operation *user) {
    Operation *peer = set->getBlock()->findAncestorOpInBlock(*user);
    return isa<SetOp>(user) && peer && get->isBeforeInBlock(peer) &&
           peer->isBeforeInBlock(set);
  };
  if (llvm::any_of(set.getVariable().getUsers(), setsInBetween))
    return nullptr;
  get->moveBefore(set);
  combiner->moveBefore(set);
  return combiner;
}

/// Whether `set` only raises a flag: it is the loop's one use of its variable,
/// and stores a constant.
static bool raisesFlag(SetOp set, SimdLoopOp loop) {
  return matchPattern(set.getValue(), m_Constant()) &&
         llvm::none_of(set.getVariable().getUsers(), [&](Operation *user) {
           return user != set && loop->isAncestor(user);
         });
}

std::optional<Accumulators> Accumulators::find(SimdLoopOp loop) {
  Accumulators found;
  SmallVector<SetOp> sets;
  loop.walk([&](SetOp set) { sets.push_back(set); });
  for (SetOp set : sets) {
    // Other ops with regions run for one lane at a time, so a variable inside
    // them is never shared between lanes.
    Operation *owner = set.getVariable().getParentRegion()->getParentOp();
    while (isa<scf::IfOp>(owner) ||
           (isa<scf::ForOp>(owner) && owner->getNumResults() != 0))
      owner = owner->getParentOp();
    if (owner == loop)
      return std::nullopt;
    if (loop->isAncestor(owner) || raisesFlag(set, loop))
      continue;
    Operation *combiner = gatherAccumulation(set);
    if (!combiner || found.combiners.insert({set.getVariable(), combiner})
                             .first->second->getName() != combiner->getName())
      return std::nullopt;
  }
  return found;
}

/// Combines the lanes pairwise, and the result with `first`.
static Value fold(Emitter &e, Operation &combiner, Value first, Value vector) {
  for (int64_t half = cast<VectorType>(vector.getType()).getNumElements() / 2;
       half != 0; half /= 2) {
    auto part = [&](int64_t begin) -> Value {
      return vector::ShuffleOp::create(
          e, vector, vector, llvm::to_vector(llvm::seq(begin, begin + half)));
    };
    vector = cloneOnVectors(e, combiner, {part(0), part(half)})->getResult(0);
  }
  Value rest = vector::ExtractOp::create(e, vector, 0);
  Operation *last = e.clone(combiner);
  last->setOperands({first, rest});
  return last->getResult(0);
}

void Accumulators::around(Emitter &e, int lanes,
                          function_ref<void(const Copies &)> body) const {
  Copies copies;
  for (auto [variable, combiner] : combiners) {
    Type type = combiner->getResult(0).getType();
    if (!fitsLane(type))
      continue;
    // An extreme may count its first value any number of times.
    Expr first =
        isSum(combiner) ? e.constant(type, 0) : Variable(e, variable).get();
    copies[variable] = Variable(e(splat(e, first, lanes))).getValue();
  }
  body(copies);
  for (auto [variable, combiner] : combiners) {
    if (Value copy = copies.lookup(variable)) {
      Variable whole(e, variable);
      Value first = whole.get();
      whole.set(e(fold(e, *combiner, first, Variable(e, copy).get())));
    }
  }
}
