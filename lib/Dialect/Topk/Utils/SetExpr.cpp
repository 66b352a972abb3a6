#include "topk/Dialect/Topk/Utils/SetExpr.h"

#include "topk/Dialect/Topk/IR/Lineage.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

Viewed ir::applyViews(Value set, Value ancestor, Entry entry, bool withSlices) {
  Emitter &e = entry.index.getEmitter();
  SmallVector<Value> views;
  for (; set != ancestor; set = getParentSet(set))
    views.push_back(set);

  Viewed viewed{e.boolean(true), entry};
  Expr &kept = viewed.kept;
  auto &[score, index] = viewed.entry;
  for (Value view : llvm::reverse(views)) {
    if (auto map = view.getDefiningOp<MapOp>())
      score = e.evaluate(map.getRegion(), score, index)[0];
    if (auto filter = view.getDefiningOp<FilterOp>())
      kept = kept & e.evaluate(filter.getRegion(), score, index)[0];
    if (auto slice = view.getDefiningOp<SliceOp>(); slice && withSlices)
      kept = kept & ~signedLess(index, e(slice.getBegin())) &
             signedLess(index, e(slice.getEnd()));
  }
  return viewed;
}

Found SumsExpr::search(Expr target) const {
  Emitter &e = target.getEmitter();
  auto op = SearchOp::create(e, value, target);
  return {e(op.getBin()), e(op.getBefore()), e(op.getInside())};
}

SetExpr SetExpr::range(Expr n) {
  return {n.getEmitter(), RangeOp::create(n.getEmitter(), n)};
}

Type SetExpr::getScoreType() const {
  return cast<SetType>(value.getType()).getScoreType();
}

Expr SetExpr::fillRegionOf(Operation *op, OfEntry body) const {
  return e->fill<YieldOp>(op->getRegion(0), {getScoreType(), e->getI32Type()},
                          [&](const Exprs &entry) -> Exprs {
                            return {body({entry[0], entry[1]})};
                          })[0];
}

SetExpr SetExpr::filter(OfEntry keep) const {
  auto op = FilterOp::create(*e, value);
  fillRegionOf(op, keep);
  return {*e, op};
}

SetExpr SetExpr::map(OfEntry score) const {
  // The result's type is known only once the region has been filled.
  auto op = MapOp::create(*e, value.getType(), value);
  Type type = fillRegionOf(op, score).getType();
  op.getResult().setType(SetType::get(e->getContext(), type));
  return {*e, op};
}

SetExpr SetExpr::slice(Expr begin, Expr end) const {
  return {*e, SliceOp::create(*e, value, begin, end)};
}

SetExpr SetExpr::compact(int expect) const {
  return {*e, CompactOp::create(
                  *e, value, expect ? e->getI32IntegerAttr(expect) : nullptr)};
}

Expr SetExpr::count() const { return e->emit<CountOp>(value); }

Expr SetExpr::reduce(Combiner combiner) const {
  return e->emit<ReduceOp>(combiner, value);
}

SumsExpr SetExpr::sums(int bins, OfEntry bin, OfEntry weight) const {
  auto typeFor = [&](Type total) {
    return BinsType::get(e->getContext(), bins, total);
  };
  auto op = HistogramOp::create(*e, typeFor(e->getI32Type()), value);
  Exprs yielded = e->fill<YieldOp>(
      op.getRegion(), {getScoreType(), e->getI32Type()},
      [&](const Exprs &arguments) {
        Entry entry{arguments[0], arguments[1]};
        return weight ? Exprs{bin(entry), weight(entry)} : Exprs{bin(entry)};
      });
  op.getResult().setType(typeFor(yielded.back().getType()));
  return {ScanOp::create(*e, op)};
}

void SetExpr::appendTo(Value sink) const { AppendOp::create(*e, value, sink); }

Expr SetExpr::scoreAt(Expr index) const {
  unsigned width = getScoreType().getIntOrFloatBitWidth();
  return filter([&](Entry entry) { return entry.index == index; })
      .map([&](Entry entry) {
        return entry.score.bits().resize(std::max(width, 32U));
      })
      .reduce(Combiner::UMax)
      .resize(width)
      .bitcast(getScoreType());
}

Expr SetExpr::getNoScore() const {
  if (auto real = dyn_cast<FloatType>(getScoreType()))
    return e->emit<arith::ConstantOp>(
        e->getFloatAttr(real, APFloat::getQNaN(real.getFloatSemantics())));
  return e->constant(getScoreType(), 0);
}

/// The views that lead to `set`, in the order in which they apply.
static SmallVector<Value> getViews(Value set) {
  SmallVector<Value> views;
  for (; isView(set); set = getParentSet(set))
    views.push_back(set);
  return llvm::to_vector(llvm::reverse(views));
}

SetExpr SetExpr::withoutFilters() const {
  SetExpr set(*e, getBaseSet(value));
  for (Value view : getViews(value))
    if (auto slice = view.getDefiningOp<SliceOp>())
      set = set.slice((*e)(slice.getBegin()), (*e)(slice.getEnd()));
  return set;
}

Viewed SetExpr::view(Entry entry) const {
  return applyViews(value, getBaseSet(value), entry, /*withSlices=*/false);
}

std::pair<Expr, Expr> SetExpr::bounds() const {
  SmallVector<Value> lineage = getLineage(value);
  auto load = lineage.back().getDefiningOp<LoadOp>();
  Expr begin = (*e)(load.getBegin()), end = (*e)(load.getEnd());
  for (Value ancestor : lineage) {
    if (auto slice = ancestor.getDefiningOp<SliceOp>()) {
      begin = signedMin(signedMax(begin, (*e)(slice.getBegin())), end);
      end = signedMax(signedMin(end, (*e)(slice.getEnd())), begin);
    }
  }
  return {begin, end};
}

Viewed SetExpr::at(Expr index) const {
  auto load = getBaseSet(value).getDefiningOp<LoadOp>();
  if (!load)
    return view({index, index});
  return view({e->emit<GatherOp>(
                   load.getMatrix(), load.getRow(), index,
                   e->constant(load.getMatrix().getType().getElementType(), 0)),
               index});
}
