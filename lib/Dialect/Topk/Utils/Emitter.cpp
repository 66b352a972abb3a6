#include "topk/Dialect/Topk/Utils/Emitter.h"

#include "topk/Dialect/Topk/IR/Topk.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace topk;
using namespace topk::ir;

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

Expr Expr::like(int64_t constant) const {
  return emitter->constant(getType(), constant);
}

Expr Expr::resize(unsigned width) const {
  Type type = emitter->getIntegerType(width);
  if (width == getWidth())
    return *this;
  return width > getWidth() ? emitter->emit<arith::ExtUIOp>(type, value)
                            : emitter->emit<arith::TruncIOp>(type, value);
}

Expr Expr::signExtend(unsigned width) const {
  if (width == getWidth())
    return *this;
  return emitter->emit<arith::ExtSIOp>(emitter->getIntegerType(width), value);
}

Expr Expr::bitcast(Type type) const {
  return type == getType() ? *this
                           : emitter->emit<arith::BitcastOp>(type, value);
}

Expr Expr::bits() const { return bitcast(emitter->getIntegerType(getWidth())); }

Expr Expr::toFloat32() const {
  Type type = emitter->getF32Type();
  if (getWidth() == 32)
    return *this;
  return getWidth() < 32 ? emitter->emit<arith::ExtFOp>(type, value)
                         : emitter->emit<arith::TruncFOp>(type, value);
}

template <typename OpT>
static Expr binary(Expr a, Operand b) {
  return a.getEmitter().emit<OpT>(Value(a), Value(b.beside(a)));
}

template <typename IntegerOpT, typename FloatOpT>
static Expr arithmetic(Expr a, Operand b) {
  return a.isFloat() ? binary<FloatOpT>(a, b) : binary<IntegerOpT>(a, b);
}

Expr ir::operator+(Expr a, Operand b) {
  return arithmetic<arith::AddIOp, arith::AddFOp>(a, b);
}
Expr ir::operator-(Expr a, Operand b) {
  return arithmetic<arith::SubIOp, arith::SubFOp>(a, b);
}
Expr ir::operator*(Expr a, Operand b) {
  return arithmetic<arith::MulIOp, arith::MulFOp>(a, b);
}
Expr ir::operator/(Expr a, Operand b) {
  return arithmetic<arith::DivUIOp, arith::DivFOp>(a, b);
}
Expr ir::operator-(Expr a) {
  return a.isFloat() ? a.getEmitter().emit<arith::NegFOp>(Value(a))
                     : a.like(0) - a;
}
Expr ir::operator&(Expr a, Operand b) { return binary<arith::AndIOp>(a, b); }
Expr ir::operator|(Expr a, Operand b) { return binary<arith::OrIOp>(a, b); }
Expr ir::operator^(Expr a, Operand b) { return binary<arith::XOrIOp>(a, b); }
Expr ir::operator<<(Expr a, Operand b) { return binary<arith::ShLIOp>(a, b); }
Expr ir::operator>>(Expr a, Operand b) { return binary<arith::ShRUIOp>(a, b); }
Expr ir::operator~(Expr a) { return a ^ -1; }

Expr ir::min(Expr a, Operand b) {
  return arithmetic<arith::MinUIOp, arith::MinNumFOp>(a, b);
}
Expr ir::max(Expr a, Operand b) {
  return arithmetic<arith::MaxUIOp, arith::MaxNumFOp>(a, b);
}
Expr ir::signedMin(Expr a, Operand b) { return binary<arith::MinSIOp>(a, b); }
Expr ir::signedMax(Expr a, Operand b) { return binary<arith::MaxSIOp>(a, b); }

using OfIntegers = arith::CmpIPredicate;
using OfFloats = arith::CmpFPredicate;

template <OfIntegers ofIntegers, OfFloats ofFloats>
static Expr compare(Expr a, Operand b) {
  Emitter &e = a.getEmitter();
  return a.isFloat() ? e.emit<arith::CmpFOp>(ofFloats, a, b.beside(a))
                     : e.emit<arith::CmpIOp>(ofIntegers, a, b.beside(a));
}

// Clang pairs these two only if they are defined within their namespace.
namespace topk::ir {
Expr operator==(Expr a, Operand b) {
  return compare<OfIntegers::eq, OfFloats::OEQ>(a, b);
}
Expr operator!=(Expr a, Operand b) {
  return compare<OfIntegers::ne, OfFloats::UNE>(a, b);
}
} // namespace topk::ir
Expr ir::operator<(Expr a, Operand b) {
  return compare<OfIntegers::ult, OfFloats::OLT>(a, b);
}
Expr ir::operator<=(Expr a, Operand b) {
  return compare<OfIntegers::ule, OfFloats::OLE>(a, b);
}
Expr ir::operator>(Expr a, Operand b) {
  return compare<OfIntegers::ugt, OfFloats::OGT>(a, b);
}
Expr ir::operator>=(Expr a, Operand b) {
  return compare<OfIntegers::uge, OfFloats::OGE>(a, b);
}
Expr ir::signedLess(Expr a, Operand b) {
  return compare<OfIntegers::slt, OfFloats::OLT>(a, b);
}

Expr ir::select(Expr condition, Expr ifTrue, Operand ifFalse) {
  return condition.getEmitter().emit<arith::SelectOp>(
      Value(condition), Value(ifTrue), Value(ifFalse.beside(ifTrue)));
}

Expr ir::fma(Expr a, Operand b, Operand c) {
  return a.getEmitter().emit<math::FmaOp>(Value(a), Value(b.beside(a)),
                                          Value(c.beside(a)));
}

Expr ir::abs(Expr a) { return a.getEmitter().emit<math::AbsFOp>(Value(a)); }

Expr ir::reciprocal(Expr a) {
  return a.getEmitter().emit<ReciprocalOp>(Value(a));
}

Expr ir::popCount(Expr a) {
  return a.getEmitter().emit<math::CtPopOp>(Value(a));
}

Expr ir::leadingZeros(Expr a) {
  return a.getEmitter().emit<math::CountLeadingZerosOp>(Value(a));
}

Expr ir::bitWidth(Expr a) { return a.like(a.getWidth()) - leadingZeros(a); }

Expr ir::toFloat(Expr x) {
  Emitter &e = x.getEmitter();
  return e.emit<arith::UIToFPOp>(e.getF32Type(), Value(x));
}

Expr ir::toInteger(Expr x) {
  Emitter &e = x.getEmitter();
  return e.emit<arith::FPToSIOp>(e.getI32Type(), Value(x));
}

Expr ir::estimateRoot(Expr x) {
  // This halves the exponent.
  return ((x.bits() >> 1) + 0x1FC00000).bitcast(x.getType());
}

Expr ir::placeOfDraw(Expr i, Expr count, Expr size) {
  // A place is first found as a fraction of 2^32. Steps of the golden ratio
  // leave gaps of about 1 / count between the draws. The salt rotates them all,
  // and moves each within its gap.
  constexpr uint32_t kGoldenStep = 0x9E3779B9, kScrambler = 0x85EBCA6B;
  Emitter &e = i.getEmitter();
  Expr salt = e.emit<SaltOp>() * kScrambler;
  Expr fraction = i * kGoldenStep + salt + ((i * salt) >> bitWidth(count - 1));
  return e(arith::MulUIExtendedOp::create(e, Value(fraction), Value(size))
               .getHigh());
}

ScheduleAttr Emitter::getSchedule() const {
  auto kernel = getBlock()->getParent()->getParentOfType<KernelOp>();
  return kernel ? kernel.getScheduleAttr() : nullptr;
}

Exprs Emitter::wrap(ValueRange values) {
  return llvm::map_to_vector<4>(values,
                                [&](Value value) { return (*this)(value); });
}

SmallVector<Value> Emitter::unwrap(ArrayRef<Expr> exprs) {
  return {exprs.begin(), exprs.end()};
}

Expr Emitter::constant(Type type, int64_t value) {
  if (isa<FloatType>(type))
    return emit<arith::ConstantOp>(
        getFloatAttr(type, static_cast<double>(value)));
  APInt bits = APInt(64, value).sextOrTrunc(type.getIntOrFloatBitWidth());
  return emit<arith::ConstantOp>(getIntegerAttr(type, bits));
}

Expr Emitter::f32(double value) {
  return emit<arith::ConstantOp>(getFloatAttr(getF32Type(), value));
}

Exprs Emitter::evaluate(Region &region, Expr score, Expr index) {
  return wrap(inlineEntryRegion(*this, region, score, index));
}

Exprs Emitter::evaluate(Region &region, ArrayRef<Expr> arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), unwrap(arguments));
  for (Operation &op : region.front().without_terminator())
    clone(op, mapping);
  return llvm::map_to_vector<4>(
      region.front().getTerminator()->getOperands(),
      [&](Value value) { return (*this)(mapping.lookupOrDefault(value)); });
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

Exprs Emitter::startBlock(Region &region, TypeRange argumentTypes) {
  SmallVector<Location> locations(argumentTypes.size(), getLoc());
  return wrap(
      createBlock(&region, {}, argumentTypes, locations)->getArguments());
}

static SmallVector<Type> getTypes(const Exprs &exprs) {
  return llvm::map_to_vector(exprs, [](Expr expr) { return expr.getType(); });
}

void Emitter::when(Expr condition, Body then, Body otherwise, Likely likely) {
  auto run = [](Body body) {
    if (body)
      body();
    return Exprs();
  };
  choose(
      condition, [&] { return run(then); }, [&] { return run(otherwise); },
      likely);
}

Exprs Emitter::choose(Expr condition, Branch then, Branch otherwise,
                      Likely likely) {
  if (APInt known; matchPattern(Value(condition), m_ConstantInt(&known)))
    return known.isOne() ? then() : otherwise();
  return chooseAtRunTime(condition, then, otherwise, likely);
}

Exprs Emitter::chooseAtRunTime(Expr condition, Branch then, Branch otherwise,
                               Likely likely) {
  // The result types are known only once a branch has been emitted.
  auto draft = scf::IfOp::create(*this, TypeRange(), condition, false, false);
  // The code that fills an arm may ask whether it is on the likely path.
  setLikely(draft, likely);
  Exprs yielded = fill<scf::YieldOp>(draft.getThenRegion(), {},
                                     [&](const Exprs &) { return then(); });
  fill<scf::YieldOp>(draft.getElseRegion(), {},
                     [&](const Exprs &) { return otherwise(); });

  auto op =
      scf::IfOp::create(*this, getTypes(yielded), condition, false, false);
  setLikely(op, likely);
  op.getThenRegion().takeBody(draft.getThenRegion());
  if (!yielded.empty() || !llvm::hasSingleElement(*draft.elseBlock()))
    op.getElseRegion().takeBody(draft.getElseRegion());
  draft.erase();
  return wrap(op.getResults());
}

void Emitter::loop(Expr begin, Operand end, Operand step,
                   function_ref<void(Expr)> body) {
  auto op =
      scf::ForOp::create(*this, begin, end.beside(begin), step.beside(begin),
                         ValueRange(), nullptr, /*unsignedCmp=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  body((*this)(op.getInductionVar()));
}

Expr Emitter::loopWith(Expr begin, Expr end, Expr initial,
                       function_ref<Expr(Expr, Expr)> body) {
  auto op = scf::ForOp::create(*this, begin, end, begin.like(1), Value(initial),
                               nullptr, /*unsignedCmp=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  scf::YieldOp::create(*this, Value(body((*this)(op.getInductionVar()),
                                         (*this)(op.getRegionIterArg(0)))));
  return (*this)(op.getResult(0));
}

Exprs Emitter::loopWhile(const Exprs &initial,
                         function_ref<Expr(const Exprs &)> condition,
                         function_ref<Exprs(const Exprs &)> body) {
  SmallVector<Type> types = getTypes(initial);
  SmallVector<Value> operands = unwrap(initial);
  auto op = scf::WhileOp::create(*this, types, operands);
  fill<scf::YieldOp>(op.getAfter(), types, body);

  InsertionGuard guard(*this);
  Exprs state = startBlock(op.getBefore(), types);
  scf::ConditionOp::create(*this, condition(state), unwrap(state));
  return wrap(op.getResults());
}
