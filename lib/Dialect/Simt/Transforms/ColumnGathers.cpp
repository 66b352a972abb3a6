#include "ColumnGathers.h"

#include "topk/Dialect/Simt/Utils/Elements.h"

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
      SmallVector<Operation *> replaced;
      region->walk([&](ir::GatherOp gather) {
        if (Gather::match(gather, *region) != taken)
          return;
        if (taken.isBit)
          replaced.push_back(*gather->user_begin());
        replaced.push_back(gather);
      });
      for (Operation *read : replaced) {
        read->replaceAllUsesWith(ValueRange(given));
        read->erase();
      }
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

Expr ColumnGathers::Gather::isPlain(Expr first, int64_t span, int width) const {
  Emitter &e = first.getEmitter();
  // The two matrices need not be aligned alike, nor be equally wide.
  Expr misfit = shift != 0 ? first & (width - 1)
                           : e.emit<AddressOp>(matrix, row, first).resize(32) &
                                 (kVectorBytes - 1);
  return (misfit == 0) &
         (((first + (span - 1)) >> shift) < getRowWidth(e, matrix, e(row)));
}

Exprs ColumnGathers::Gather::readPlainly(Expr first, int64_t offset,
                                         int width) const {
  Emitter &e = first.getEmitter();
  if (shift != 0) {
    // An aligned vector meets no second element.
    Expr index = offset % (int64_t{1} << shift) == 0
                     ? addWithoutWrap(first >> shift, e.i32(offset >> shift))
                     : (first + offset) >> shift;
    return {loadElement(matrix, e(row), index), e(otherwise)};
  }
  Vectors vectors(matrix, e(row), first, first);
  Exprs loaded;
  for (int64_t column = offset; column < offset + width;
       column += vectors.width())
    loaded.append(vectors.load(e.i32(column / vectors.width())));
  return llvm::map_to_vector<4>(
      llvm::seq(width), [&](int i) { return vectors.element(loaded, i); });
}

Exprs ColumnGathers::Gather::read(Expr first, int width) const {
  if (shift != 0)
    return {read(first), read(first + (width - 1))};
  return llvm::map_to_vector<4>(llvm::seq(width),
                                [&](int i) { return read(first + i); });
}

Exprs ColumnGathers::read(Expr column) const {
  return llvm::map_to_vector<4>(gathers, [&](const Gather &gather) {
    Expr element = gather.read(column);
    return gather.isBit ? element >> (column & (kWordBits - 1)) : element;
  });
}

Exprs ColumnGathers::readBatch(ArrayRef<Expr> firsts, int64_t stride,
                               Expr areRegular) const {
  int64_t depth = std::ssize(firsts);
  Exprs all;
  for (const Gather &gather : gathers) {
    auto forVectors = [&](function_ref<Exprs(int64_t)> read) {
      Exprs values;
      for (int64_t vector = 0; vector < depth; ++vector)
        values.append(read(vector));
      return values;
    };
    auto plainly = [&](int64_t vector) {
      return gather.readPlainly(firsts[0], vector * stride, width);
    };
    auto warily = [&](int64_t vector) {
      return gather.read(firsts[vector], width);
    };
    all.append(areRegular.getEmitter().choose(
        areRegular &
            gather.isPlain(firsts[0], (depth - 1) * stride + width, width),
        [&] { return forVectors(plainly); }, [&] { return forVectors(warily); },
        Likely::Then));
  }
  return all;
}

Exprs ColumnGathers::pick(ArrayRef<Expr> batch, Expr i, Expr column) const {
  size_t depth = values == 0 ? 0 : batch.size() / values;
  Exprs picked;
  for (const Gather &gather : gathers) {
    ArrayRef<Expr> own = batch.take_front(countValues(gather) * depth);
    batch = batch.drop_front(own.size());
    if (gather.shift == 0) {
      picked.push_back(simt::pick(own, i));
    } else {
      Expr first = simt::pick(own, i / width * 2),
           second = simt::pick(own, i / width * 2 | 1);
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
  }
  return picked;
}
