#include "topk/Dialect/Simt/Utils/Memory.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

Variable::Variable(Expr initial)
    : e(&initial.getEmitter()),
      variable(VariableOp::create(
          *e, VariableType::get(e->getContext(), initial.getType()), initial)) {
}

Expr Variable::get() const { return e->emit<GetOp>(variable); }

void Variable::set(Expr value) const { SetOp::create(*e, variable, value); }

Array Array::in(Value block) const {
  Array result = *this;
  result.block = getType().isShared() ? block : Value();
  return result;
}

Expr Array::operator[](Operand index) const {
  return e->emit<LoadOp>(array, getIndex(index), block);
}

void Array::store(Operand index, Expr value) const {
  StoreOp::create(*e, value, array, getIndex(index), block, false);
}

void Array::storeExclusive(Operand index, Expr value) const {
  StoreOp::create(*e, value, array, getIndex(index), block, true);
}

Expr Array::add(Operand index, Expr value) const {
  return e->emit<AtomicAddOp>(value, array, getIndex(index), block);
}

Totals Totals::of(Emitter &e, ValueRange halves) {
  return {llvm::map_to_vector<2>(halves,
                                 [&](Value half) { return Array(e, half); })};
}

void Totals::getTypes(int64_t size, Type totalType,
                      SmallVectorImpl<Type> &types) {
  MLIRContext *context = totalType.getContext();
  types.append(totalType.getIntOrFloatBitWidth() / 32,
               ArrayType::get(context, size, IntegerType::get(context, 32)));
}

Expr Totals::join(const Exprs &halves) {
  return halves.size() == 1
             ? halves[0]
             : halves[0].resize(64) | (halves[1].resize(64) << 32);
}

void Totals::add(Operand index, Expr value) const {
  Expr low = value.resize(32), old = halves[0].add(index, low);
  if (halves.size() == 1)
    return;
  Expr high = (value >> 32).resize(32) + (old + low < low).resize(32);
  value.getEmitter().when(high != 0, [&] { halves[1].add(index, high); });
}

void Totals::store(Operand index, Expr value) const {
  for (auto [i, half] : llvm::enumerate(halves))
    half.store(index, (value >> static_cast<int64_t>(32 * i)).resize(32));
}

Expr Totals::operator[](Operand index) const {
  return join(llvm::map_to_vector<4>(
      halves, [&](const Array &half) { return half[index]; }));
}

SmallVector<Value> Totals::getValues() const {
  return llvm::map_to_vector(halves,
                             [](const Array &half) { return half.getValue(); });
}

Expr simt::addWithoutWrap(Expr a, Expr b) {
  return a.getEmitter().emit<arith::AddIOp>(Value(a), Value(b),
                                            arith::IntegerOverflowFlags::nuw);
}

Expr simt::limitCapacity(Emitter &e, Operand entries) {
  return min(e.emit<CapacityLimitOp>(), entries);
}

Expr simt::getRowWidth(Emitter &e, Value matrix, Expr row) {
  return select(row < e.emit<ir::RowsOp>(matrix), e.emit<ir::ColumnsOp>(matrix),
                0);
}
