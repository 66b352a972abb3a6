#include "topk/Dialect/Topk/IR/Limits.h"

#include "topk/Dialect/Topk/IR/Topk.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

// A program's expanded size estimates the ops that the passes will make of it.
// It ignores the schedule, so that whether a program is accepted depends on
// neither the shape nor the GPU.

/// The ops of a sweep's loops, loads and reduction.
constexpr int64_t kSweepSize = 512;
/// An unrolled sweep has a copy of each function for every element in this many
/// bits of the row, and never fewer copies than for 32-bit elements.
constexpr int64_t kUnrolledBits = 512;
/// The sweeps that it takes to order entries.
constexpr int64_t kSweepsToOrder = 4;
/// An op that becomes several, such as a guarded load or a branch.
constexpr int64_t kCompositeSize = 16;
constexpr int64_t kGuardedSize = 4;

std::string Limit::explain() const { return llvm::formatv(rule, most); }

static bool isControlFlow(Operation *op) {
  return isa<scf::IfOp, scf::WhileOp, scf::ForOp>(op);
}

int64_t ir::getNesting(Operation *op) {
  int64_t nesting = 0;
  for (; op; op = op->getParentOp())
    nesting += isControlFlow(op);
  return nesting;
}

/// The size of one copy of `op`, without its regions.
static int64_t getOwnSize(Operation *op) {
  if (isa<arith::ConstantOp>(op) || op->hasTrait<OpTrait::IsTerminator>())
    return 0;
  // A GPU has no instruction to divide integers, and wider ones take more code.
  if (isa<arith::DivSIOp, arith::DivUIOp>(op))
    if (auto type = dyn_cast<IntegerType>(op->getResult(0).getType()))
      return type.getWidth();
  // These get a guard when saved text is loaded.
  if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp, arith::FPToSIOp>(op))
    return kGuardedSize;
  if (isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()))
    return 1;
  return kCompositeSize + (isControlFlow(op) ? op->getNumResults() : 0);
}

namespace {
/// What it takes to compute an entry of a set, or to write one to a sink.
struct Derivation {
  int64_t size = 0;
  int64_t copies = kUnrolledBits / 32;
  int64_t steps = 0;
  /// The steps that cut a set into segments.
  int64_t segments = 0;
};

/// Adds up a program's ops, which it is given in order.
class Meter {
public:
  /// Returns the limit that `op` goes past, or null.
  const Limit *add(Operation *op);

private:
  Derivation derive(Operation *op) const;

  int64_t ops = 0, size = 0;
  DenseMap<Value, Derivation> derivations;
};
} // namespace

/// What an entry has been through once the row-level `op` is done with it.
Derivation Meter::derive(Operation *op) const {
  Derivation result{.size = 1, .segments = isa<SegmentsOp>(op)};
  for (Value operand : op->getOperands()) {
    Derivation source = derivations.lookup(operand);
    result.size += source.size;
    result.steps += source.steps + isa<SetType>(operand.getType());
    result.segments += source.segments;
    result.copies = std::max(result.copies, source.copies);
    if (auto matrix = dyn_cast<MatrixType>(operand.getType());
        matrix && isa<LoadOp>(op))
      result.copies =
          std::max(result.copies, kUnrolledBits / matrix.getElementWidth());
  }
  // Segments of segments become ever deeper loops, which MLIR is slow to
  // simplify.
  if (isa<SegmentsOp>(op))
    result.size += kCompositeSize * result.segments * result.segments;
  for (Region &region : op->getRegions())
    region.walk([&](Operation *nested) { result.size += getOwnSize(nested); });
  return result;
}

static int64_t countSweeps(Operation *op) {
  if (isa<SelectionOpInterface, SortOp, SumOp, ReachOp, PrefixOp, GroupOp>(op))
    return kSweepsToOrder;
  return isa<ConsumerOpInterface, FirstOp, EstimateOp, RunningTotalOp>(op);
}

const Limit *Meter::add(Operation *op) {
  if (++ops > kOpLimit.most)
    return &kOpLimit;
  if (isControlFlow(op)) {
    if (getNesting(op) > kNestingLimit.most)
      return &kNestingLimit;
    if (op->getNumResults() > kCarriedLimit.most)
      return &kCarriedLimit;
  }

  size += getOwnSize(op);
  if (op->hasTrait<RowLevel>()) {
    Derivation derivation = derive(op);
    if (int64_t sweeps = countSweeps(op))
      size += sweeps * kSweepSize + derivation.copies * derivation.size;
    for (Value result : op->getResults()) {
      if (!isa<SetType, SinkType>(result.getType()))
        continue;
      if (derivation.steps > kLineageLimit.most)
        return &kLineageLimit;
      derivations[result] = derivation;
    }
  }
  return size > kExpandedSizeLimit.most ? &kExpandedSizeLimit : nullptr;
}

std::optional<Excess> ir::findExcess(Operation *root) {
  Meter meter;
  std::optional<Excess> excess;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto kernel = dyn_cast<KernelOp>(op)) {
      Region::BlockArgListType arguments = kernel.getRegion().getArguments();
      if (std::ssize(arguments) > kArgumentLimit.most)
        excess = {arguments[kArgumentLimit.most].getLoc(), kArgumentLimit};
    } else if (op != root) {
      if (const Limit *limit = meter.add(op))
        excess = {op->getLoc(), *limit};
    }
    return excess ? WalkResult::interrupt() : WalkResult::advance();
  });
  return excess;
}

LogicalResult ir::verifyLimits(Operation *root) {
  if (std::optional<Excess> excess = findExcess(root))
    return emitError(excess->loc, excess->limit.explain());
  return success();
}
