#include "ColumnGathers.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// Whether only its column depends on the entry, and that is the entry's own.
static bool readsOwnColumn(ir::GatherOp op, Region &region) {
  return op.getColumn() == region.getArgument(1) &&
         !region.isAncestor(op.getRow().getParentRegion()) &&
         !region.isAncestor(op.getOtherwise().getParentRegion());
}

ColumnGathers::ColumnGathers(StreamOp op, bool everyEntryActs, int mostWords) {
  auto describe = [](ir::GatherOp gather) {
    return Gather{gather.getMatrix(), gather.getRow(), gather.getOtherwise()};
  };
  int width = getVectorWidth(getSchedule(op), op.getMatrix().getType());
  auto takeFrom = [&](Region &region) {
    for (ir::GatherOp gather : region.getOps<ir::GatherOp>()) {
      int own = width * static_cast<int>(llvm::divideCeil(
                            gather.getType().getIntOrFloatBitWidth(), 32U));
      // A run of narrower elements would not fill a vector.
      int theirs =
          getVectorWidth(getSchedule(op), gather.getMatrix().getType());
      if (readsOwnColumn(gather, region) && theirs > 1 && theirs <= width &&
          words + own <= mostWords &&
          !llvm::is_contained(gathers, describe(gather))) {
        gathers.push_back(describe(gather));
        words += own;
      }
    }
  };
  takeFrom(op.getPredicate());
  if (everyEntryActs)
    takeFrom(op.getAction());

  for (Region *region : op.getRegions())
    for (const Gather &taken : gathers) {
      Value given = region->addArgument(taken.otherwise.getType(), op.getLoc());
      region->walk([&](ir::GatherOp gather) {
        if (readsOwnColumn(gather, *region) && describe(gather) == taken) {
          gather.replaceAllUsesWith(given);
          gather.erase();
        }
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
  return column.getEmitter().emit<ir::GatherOp>(matrix, row, Value(column),
                                                otherwise);
}

Exprs ColumnGathers::Gather::read(Expr first, int count) const {
  Emitter &e = first.getEmitter();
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
  return llvm::map_to_vector<4>(
      gathers, [&](const Gather &gather) { return gather.read(column); });
}

Exprs ColumnGathers::read(Expr first, int count) const {
  Exprs all(count * size());
  for (auto [g, gather] : llvm::enumerate(gathers))
    for (auto [i, element] : llvm::enumerate(gather.read(first, count)))
      all[i * size() + g] = element;
  return all;
}
