// Records arithmetic and control flow.

#include "Recorder.h"

#include "topk/DSL/Scalar.h"
#include "topk/Dialect/Topk/Utils/Guards.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace topk;
using namespace topk::dsl;
using namespace topk::dsl::detail;

static_assert(dsl::kIndexBits == ir::kIndexBits);

namespace {
enum class Use { Move, Compute };
} // namespace

/// The inputs in their widest type. Literals do not count, unless all are.
static Exprs unify(Recorder &r, ArrayRef<Input> inputs,
                   Use use = Use::Compute) {
  auto isLiteral = [&](const Input &input) {
    return r.findLiteral(input).has_value();
  };
  bool allLiterals = llvm::all_of(inputs, isLiteral);
  Type type;
  for (const Input &input : inputs) {
    if (!allLiterals && isLiteral(input))
      continue;
    Expr value = r.get(input);
    if (!type || value.getWidth() > type.getIntOrFloatBitWidth())
      type = value.getType();
    else if (value.getType() != type)
      use = Use::Compute;
  }
  if (use == Use::Compute && (type.isF16() || type.isBF16()))
    type = r.e.getF32Type();
  return llvm::map_to_vector<4>(
      inputs, [&](const Input &input) { return r.widen(input, type); });
}

Handle dsl::detail::literal(const Input &value) {
  if (const auto *handle = std::get_if<Handle>(&value.value))
    return *handle;
  Recorder &r = Recorder::at(value.here);
  return r.handle(r.get(value), value);
}

Handle dsl::detail::confine(Handle value) {
  Recorder *r = Recorder::getCurrent();
  return r ? r->confine(value) : value;
}

int dsl::detail::width(Handle value, SourceLocation here) {
  return static_cast<int>(Recorder::at(here).get(value).getWidth());
}

Handle dsl::detail::constantLike(Handle like, const Input &literal) {
  Recorder &r = Recorder::at(literal.here);
  return r.handle(r.convert(literal, r.get(like).getType()));
}

Handle dsl::detail::convert(const Input &value, ElementType type) {
  Recorder &r = Recorder::at(value.here);
  if (value.kind == Kind::Float && !isFloat(type))
    r.fail("a float cannot be converted to an integer type; use toInt");
  return r.handle(r.convert(value, r.getType(type)));
}

Handle dsl::detail::toFloat(const Input &value, ElementType type) {
  if (value.kind != Kind::Float && !isFloat(type))
    Recorder::at(value.here).fail("toFloat needs the type of a float");
  return convert(value, type);
}

Handle dsl::detail::resize(const Input &value, int width) {
  Recorder &r = Recorder::at(value.here);
  if (!llvm::is_contained({16, 32, 64, 128}, width))
    r.fail("an integer has 16, 32, 64 or 128 bits, not " + Twine(width));
  return r.handle(r.convert(value, r.e.getIntegerType(width)));
}

Handle dsl::detail::unary(Unary op, const Input &a) {
  Recorder &r = Recorder::at(a.here);
  Expr x = op == Unary::ToBits ? r.get(a) : unify(r, a)[0];
  switch (op) {
  case Unary::Negate:
    return r.handle(a.kind == Kind::Float ? r.e.emit<arith::NegFOp>(Value(x))
                                          : x.like(0) - x);
  case Unary::Not:
    return r.handle(~x);
  case Unary::Abs:
    if (a.kind == Kind::Float)
      return r.handle(r.e.emit<math::AbsFOp>(Value(x)));
    return r.handle(a.kind == Kind::Int ? signedMax(x, -x) : x);
  case Unary::Reinterpret:
    return r.handle(x);
  case Unary::LeadingZeros:
    return r.handle(leadingZeros(x));
  case Unary::ToBits:
    return r.handle(x.bits());
  case Unary::FromBits:
    if (x.getWidth() != 32 && x.getWidth() != 64)
      r.fail("a float cannot be made from " + Recorder::describe(x.getType()));
    return r.handle(
        x.bitcast(x.getWidth() == 32 ? r.e.getF32Type() : r.e.getF64Type()));
  }
  llvm_unreachable("unknown operation");
}

template <typename OpT>
static Expr emit(Expr a, Expr b) {
  return a.getEmitter().emit<OpT>(Value(a), Value(b));
}

static Expr floatBinary(dsl::detail::Binary op, Expr a, Expr b) {
  switch (op) {
    using enum dsl::detail::Binary;
  case Add:
    return emit<arith::AddFOp>(a, b);
  case Sub:
    return emit<arith::SubFOp>(a, b);
  case Mul:
    return emit<arith::MulFOp>(a, b);
  case Div:
    return emit<arith::DivFOp>(a, b);
  case Min:
    return emit<arith::MinNumFOp>(a, b);
  case Max:
    return emit<arith::MaxNumFOp>(a, b);
  default:
    llvm_unreachable("not an operation on floats");
  }
}

static Expr integerBinary(dsl::detail::Binary op, Expr a, Expr b,
                          bool isSigned) {
  switch (op) {
    using enum dsl::detail::Binary;
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Div:
    return guardedDivide(a, b, isSigned);
  case Rem:
    return a - guardedDivide(a, b, isSigned) * b;
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  case Shl:
    return guardedShiftLeft(a, b);
  case Shr:
    return guardedShiftRight(a, b, isSigned);
  case Min:
    return isSigned ? signedMin(a, b) : min(a, b);
  case Max:
    return isSigned ? signedMax(a, b) : max(a, b);
  }
  llvm_unreachable("unknown operation");
}

Handle dsl::detail::binary(Binary op, const Input &a, const Input &b) {
  Recorder &r = Recorder::at(a.here);
  Exprs x = unify(r, {a, b});
  return r.handle(a.kind == Kind::Float
                      ? floatBinary(op, x[0], x[1])
                      : integerBinary(op, x[0], x[1], a.kind == Kind::Int));
}

Handle dsl::detail::compare(Comparison op, const Input &a, const Input &b) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  constexpr F kFloat[] = {F::OEQ, F::UNE, F::OLT, F::OLE, F::OGT, F::OGE};
  constexpr I kSigned[] = {I::eq, I::ne, I::slt, I::sle, I::sgt, I::sge};
  constexpr I kUnsigned[] = {I::eq, I::ne, I::ult, I::ule, I::ugt, I::uge};

  Recorder &r = Recorder::at(a.here);
  Exprs x = unify(r, {a, b});
  auto i = llvm::to_underlying(op);
  if (a.kind == Kind::Float)
    return r.handle(r.e.emit<arith::CmpFOp>(kFloat[i], x[0], x[1]));
  return r.handle(r.e.emit<arith::CmpIOp>(
      a.kind == Kind::Int ? kSigned[i] : kUnsigned[i], x[0], x[1]));
}

Handle dsl::detail::select(const Input &test, const Input &a, const Input &b) {
  Recorder &r = Recorder::at(test.here);
  Exprs x = unify(r, {a, b}, Use::Move);
  return r.handle(ir::select(r.get(test), x[0], x[1]));
}

Handle dsl::detail::fma(const Input &a, const Input &b, const Input &c) {
  Recorder &r = Recorder::at(a.here);
  Exprs x = unify(r, {a, b, c});
  return r.handle(r.e.emit<math::FmaOp>(Value(x[0]), Value(x[1]), Value(x[2])));
}

Handle dsl::detail::truncate(const Input &value, int32_t low, int32_t high) {
  Recorder &r = Recorder::at(value.here);
  if (low > high)
    r.fail("the range from " + Twine(low) + " to " + Twine(high) + " is empty");
  // A 32-bit float may round a bound, perhaps outward.
  bool exact = llvm::all_of(ArrayRef{low, high}, [](double bound) {
    return static_cast<float>(bound) == bound;
  });
  Expr x = exact ? unify(r, value)[0] : r.widen(value, r.e.getF64Type());
  Expr reached =
      r.e.emit<arith::CmpFOp>(arith::CmpFPredicate::OGE, x, x.like(low));
  x = emit<arith::MinNumFOp>(ir::select(reached, x, low), x.like(high));
  return r.handle(r.e.emit<arith::FPToSIOp>(r.e.getI32Type(), Value(x)));
}

Handle dsl::detail::key(const Input &score, NanOrder nan) {
  Recorder &r = Recorder::at(score.here);
  return r.handle(r.e.emit<ir::KeyOp>(
      r.get(score), nan == NanOrder::High ? ir::End::High : ir::End::Low));
}

Handle dsl::detail::reciprocal(const Input &value) {
  Recorder &r = Recorder::at(value.here);
  return r.handle(
      r.e.emit<ir::ReciprocalOp>(Value(r.widen(value, r.e.getF32Type()))));
}

Handle dsl::detail::estimateExp2(const Input &power) {
  Recorder &r = Recorder::at(power.here);
  return r.handle(
      r.e.emit<ir::EstimateExp2Op>(Value(r.widen(power, r.e.getF32Type()))));
}

Handle dsl::detail::scoreOf(const Input &key, ElementType type) {
  Recorder &r = Recorder::at(key.here);
  if (!isFloat(type))
    r.fail("scoreOf needs the type of a float");
  Type bits = r.e.getIntegerType(8 * byteSize(type));
  if (r.get(key).getWidth() < bits.getIntOrFloatBitWidth() &&
      !r.findLiteral(key))
    r.fail("the key of " + Recorder::describe(r.getType(type)) + " is " +
           Recorder::describe(bits));
  return r.handle(r.e.emit<ir::FromKeyOp>(r.getType(type), r.widen(key, bits)));
}

Handle dsl::detail::fromBits(const Input &bits, ElementType type) {
  Recorder &r = Recorder::at(bits.here);
  Expr x = r.get(bits);
  if (!isFloat(type) || x.getWidth() != r.getType(type).getIntOrFloatBitWidth())
    r.fail("floatFromBits needs the type of a float as wide as " +
           Recorder::describe(x.getType()));
  return r.handle(x.bitcast(r.getType(type)));
}

Handle dsl::detail::rank(const Input &key, const Input &index, Ties ties) {
  Recorder &r = Recorder::at(key.here);
  if (r.get(key).getWidth() > 64)
    r.fail("the key of a rank has at most 64 bits");
  return r.handle(r.e.emit<ir::RankOp>(
      r.get(key), r.widen(index, r.e.getI32Type()), Recorder::getEnd(ties)));
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

/// What `handle` gives where a value of `type` is needed. A literal adapts.
static Expr requireType(Recorder &r, Handle handle, Type type, StringRef first,
                        StringRef second) {
  Expr value = r.get(handle);
  if (const std::optional<Input> &literal = r.findLiteral(handle))
    return r.convert(*literal, type);
  if (value.getType() != type)
    r.fail(first + " " + Recorder::describe(type) + ", but " + second + " " +
           Recorder::describe(value.getType()));
  return value;
}

/// Gives a result of a branch its type, which is known only once both arms have
/// been recorded, since the first may give a literal.
static void unifyArms(Recorder &r, OpResult result, Handle first,
                      Handle second) {
  auto op = cast<scf::IfOp>(result.getOwner());
  unsigned number = result.getResultNumber();
  Type other = op.elseYield().getOperand(number).getType();
  if (r.findLiteral(first) &&
      (!r.findLiteral(second) || isa<FloatType>(other) ||
       other.getIntOrFloatBitWidth() >
           result.getType().getIntOrFloatBitWidth()))
    result.setType(other);
  OpBuilder::InsertionGuard guard(r.e);
  for (auto [yield, handle] :
       {std::pair(op.thenYield(), first), std::pair(op.elseYield(), second)}) {
    r.e.setInsertionPoint(yield);
    yield.setOperand(number,
                     requireType(r, handle, result.getType(),
                                 "one branch gives", "the other gives"));
  }
}

Handles dsl::detail::branch(const Input &test, const Branch &then,
                            const Branch &otherwise, bool bothAreUsual) {
  Recorder &r = Recorder::forRow(test.here, "a branch (unlike a select)");
  auto run = [&](const Branch &body, Handles &results) {
    results = body();
    return Recorder::at(test.here).get(results);
  };
  Handles first, second;
  Exprs results = r.e.chooseAtRunTime(
      r.get(test), [&] { return run(then, first); },
      [&] { return run(otherwise, second); },
      bothAreUsual ? ir::Likely::Both : ir::Likely::Neither);
  for (auto [result, a, b] : llvm::zip_equal(results, first, second))
    unifyArms(r, cast<OpResult>(Value(result)), a, b);
  return r.handles(results);
}

Handles dsl::detail::loop(const Handles &initial,
                          const std::function<Handle(const Handles &)> &test,
                          const std::function<Handles(const Handles &)> &body,
                          SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a loop");
  return r.handles(r.e.loopWhile(
      r.get(initial),
      [&](const Exprs &state) {
        Handle result = test(r.handles(state));
        return Recorder::at(here).get(result);
      },
      [&](const Exprs &state) {
        Handles given = body(r.handles(state));
        Exprs next;
        for (auto [handle, old] : llvm::zip_equal(given, state))
          next.push_back(requireType(Recorder::at(here), handle, old.getType(),
                                     "the loop starts with", "its body gives"));
        return next;
      }));
}
