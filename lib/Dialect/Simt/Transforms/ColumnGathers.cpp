#include "ColumnGathers.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

constexpr int kWordShift = 5, kWordBits = 1 << kWordShift;

/// The shift in `word >> (column & 31) & 1`, if nothing else uses either.
static Operation *matchBit(Value word, Value column) {
  auto isMasked = [](Operation *op, Value value, int64_t mask) {
    return isa_and_present<arith::AndIOp>(op) && op->getOperand(0) == value &&
           getConstantIntValue(op->getOperand(1)) == mask;
  };
  Operation *shift = word.hasOneUse() ? *word.user_begin() : nullptr;
  bool matches =
      word.getType().isInteger(kWordBits) &&
      isa_and_present<arith::ShRSIOp, arith::ShRUIOp>(shift) &&
      isMasked(shift->getOperand(1).getDefiningOp(), column, kWordBits - 1) &&
      shift->hasOneUse() &&
      isMasked(*shift->user_begin(), shift->getResult(0), 1);
  return matches ? shift : nullptr;
}

/// Only the gather's column may depend on the entry.
std::optional<ColumnGathers::Gather>
ColumnGathers::Gather::match(ir::GatherOp op, Region &region) {
  Value column = op.getColumn();
  int64_t shift = 0;
  if (Operation *shifted = column.getDefiningOp();
      isa_and_present<arith::ShRSIOp, arith::ShRUIOp>(shifted)) {
    column = shifted->getOperand(0);
    shift = getConstantIntValue(shifted->getOperand(1)).value_or(-1);
  }
  if (column != region.getArgument(1) || shift < 0 || shift > 30 ||
      region.isAncestor(op.getRow().getParentRegion()) ||
      region.isAncestor(op.getOtherwise().getParentRegion()))
    return std::nullopt;
  return Gather{op.getMatrix(), op.getRow(), op.getOtherwise(), shift,
                shift == kWordShift && matchBit(op, column)};
}

ColumnGathers::ColumnGathers(StreamOp op, bool everyEntryActs, int mostWords)
    : width(getVectorWidth(getSchedule(op), op.getMatrix().getType())) {
  auto suitsVectors = [&](const Gather &gather) {
    if (gather.shift != 0)
      return width > 1 && width <= 1 << gather.shift;
    // A run of narrower elements would not fill a vector.
    int theirs = getVectorWidth(getSchedule(op),
                                cast<ir::MatrixType>(gather.matrix.getType()));
    return theirs > 1 && theirs <= width;
  };
  auto takeFrom = [&](Region &region) {
    for (ir::GatherOp candidate : region.getOps<ir::GatherOp>()) {
      std::optional<Gather> gather = Gather::match(candidate, region);
      if (!gather || !suitsVectors(*gather) ||
          llvm::is_contained(gathers, *gather))
        continue;
      int own = countValues(*gather) *
                static_cast<int>(llvm::divideCeil(
                    candidate.getType().getIntOrFloatBitWidth(), 32U));
      if (words + own > mostWords)
        continue;
      gathers.push_back(*gather);
      values += countValues(*gather);
      words += own;
    }
  };
  takeFrom(op.getPredicate());
  if (everyEntryActs)
    takeFrom(op.getAction());

  for (Region *region : op.getRegions())
    for (const Gather &taken : gathers) {
      Value given = region->addArgument(taken.otherwise.getType(), op.getLoc());
      region->walk([&](ir::GatherOp gather) {
        if (Gather::match(gather, *region) == taken)
          (taken.isBit ? *gather->user_begin() : gather)
              ->replaceAllUsesWith(ValueRange(given));
      });
    }
}

bool ColumnGathers::uses(Operation *definition) const {
  return llvm::any_of(gathers, [&](const Gather &gather) {
    return gather.row.getDefiningOp() == definition ||
           gather.otherwise.getDefiningOp() == definition;
  });
}

Expr ColumnGathers::Gather::read(Expr column) const {
  return column.getEmitter().emit<ir::GatherOp>(
      matrix, row, Value(column >> shift), otherwise);
}

Exprs ColumnGathers::Gather::read(Expr first, int count) const {
  Emitter &e = first.getEmitter();
  if (shift != 0) {
    // The vectors of an aligned row never meet a second element.
    Expr element = read(first);
    return {element,
            e.choose((first & (count - 1)) == 0,
                     [&]() -> Exprs { return {e(otherwise)}; },
                     [&]() -> Exprs { return {read(first + (count - 1))}; },
                     Likely::Then)[0]};
  }
  Vectors vectors(matrix, e(row), first, first + count);
  int loads = count / vectors.width();
  // The two matrices need not be aligned alike, nor be equally wide.
  Expr isWhole = (vectors.count() == loads) &
                 (first + count <= getRowWidth(e, matrix, e(row)));
  auto each = [&](function_ref<Expr(int)> element) {
    return llvm::map_to_vector<4>(llvm::seq(count), element);
  };
  return e.choose(
      isWhole,
      [&] {
        Exprs loaded;
        for (int i = 0; i < loads; ++i)
          loaded.append(vectors.load(e.i32(i)));
        return each([&](int i) { return vectors.element(loaded, i); });
      },
      [&] { return each([&](int i) { return read(first + i); }); },
      Likely::Then);
}

Exprs ColumnGathers::read(Expr column) const {
  return llvm::map_to_vector<4>(gathers, [&](const Gather &gather) {
    Expr element = gather.read(column);
    return gather.isBit ? element >> (column & (kWordBits - 1)) : element;
  });
}

Exprs ColumnGathers::readVector(Expr first) const {
  Exprs all;
  for (const Gather &gather : gathers)
    all.append(gather.read(first, width));
  return all;
}

Exprs ColumnGathers::pick(ArrayRef<Expr> batch, Expr i, Expr column) const {
  // Of each vector, the `count` values from `offset` on.
  auto collect = [&](int offset, int count) {
    Exprs own;
    for (size_t at = offset; at < batch.size(); at += values)
      llvm::append_range(own, batch.slice(at, count));
    return own;
  };
  Exprs picked;
  int offset = 0;
  for (const Gather &gather : gathers) {
    if (gather.shift == 0) {
      picked.push_back(simt::pick(collect(offset, width), i));
    } else {
      Expr first = simt::pick(collect(offset, 1), i / width),
           second = simt::pick(collect(offset + 1, 1), i / width);
      Expr place = i & (width - 1),
           mask = i.like((int64_t{1} << gather.shift) - 1);
      // One shift of both words serves all of a vector's bits.
      picked.push_back(gather.isBit
                           ? (Totals::join({first, second}) >>
                              ((column - place) & mask).resize(64))
                                     .resize(kWordBits) >>
                                 place
                           : select((column & mask) < place, second, first));
    }
    offset += countValues(gather);
  }
  return picked;
}
