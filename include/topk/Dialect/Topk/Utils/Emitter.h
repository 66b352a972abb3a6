// Builds `arith` and `scf` from C++ operators and lambdas, so that a lowering
// reads like the code that it emits.

#ifndef TOPK_DIALECT_TOPK_UTILS_EMITTER_H
#define TOPK_DIALECT_TOPK_UTILS_EMITTER_H

#include "topk/Dialect/Topk/IR/Likelihood.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace topk::ir {

class Emitter;
class ScheduleAttr;

/// A scalar, with the emitter that its operators use. They treat integers as
/// unsigned; the signed operations have names. On floats they follow C++.
class Expr {
public:
  Expr() = default;
  Expr(Emitter &emitter, mlir::Value value) : emitter(&emitter), value(value) {}

  operator mlir::Value() const { return value; }
  mlir::Type getType() const { return value.getType(); }
  unsigned getWidth() const { return getType().getIntOrFloatBitWidth(); }
  bool isFloat() const { return mlir::isa<mlir::FloatType>(getType()); }
  Emitter &getEmitter() const { return *emitter; }

  /// A constant of this value's type, sign-extended if need be.
  Expr like(int64_t constant) const;

  /// Zero-extends or truncates an integer.
  Expr resize(unsigned width) const;
  Expr signExtend(unsigned width) const;
  Expr bitcast(mlir::Type type) const;
  /// The bits of a float, as an integer.
  Expr bits() const;
  /// Widens or rounds a float.
  Expr toFloat32() const;

private:
  Emitter *emitter = nullptr;
  mlir::Value value;
};

/// The right-hand side of an operation. A literal takes the left's type.
class Operand {
public:
  Operand(Expr expr) : value(expr) {}
  Operand(int64_t literal) : literal(literal) {}

  Expr beside(Expr other) const {
    return value ? Expr(other.getEmitter(), value) : other.like(literal);
  }

private:
  mlir::Value value;
  int64_t literal = 0;
};

Expr operator+(Expr a, Operand b);
Expr operator-(Expr a, Operand b);
Expr operator*(Expr a, Operand b);
Expr operator/(Expr a, Operand b);
Expr operator&(Expr a, Operand b);
Expr operator|(Expr a, Operand b);
Expr operator^(Expr a, Operand b);
Expr operator<<(Expr a, Operand b);
Expr operator>>(Expr a, Operand b);
Expr operator~(Expr a);
Expr operator-(Expr a);

Expr operator==(Expr a, Operand b);
Expr operator!=(Expr a, Operand b);
Expr operator<(Expr a, Operand b);
Expr operator<=(Expr a, Operand b);
Expr operator>(Expr a, Operand b);
Expr operator>=(Expr a, Operand b);

Expr min(Expr a, Operand b);
Expr max(Expr a, Operand b);
Expr signedMin(Expr a, Operand b);
Expr signedMax(Expr a, Operand b);
Expr signedLess(Expr a, Operand b);
Expr select(Expr condition, Expr ifTrue, Operand ifFalse);
Expr fma(Expr a, Operand b, Operand c);
Expr abs(Expr a);
/// As `topk.reciprocal`. A division of floats calls a subroutine of the
/// assembler's, which leaves the whole kernel fewer registers.
Expr reciprocal(Expr a);
/// The square root of a 32-bit float, or up to 6% more.
Expr estimateRoot(Expr a);
/// From an unsigned integer to a 32-bit float, and from that to a signed `i32`.
Expr toFloat(Expr a);
Expr toInteger(Expr a);
Expr popCount(Expr a);
Expr leadingZeros(Expr a);
/// The bits that `a` needs, in its own type.
Expr bitWidth(Expr a);

/// Where the `i`-th of `count` draws looks, among `size` places. The draws
/// spread evenly and fit no period. They move with `topk.salt`, so no row is
/// misleading in every launch.
Expr placeOfDraw(Expr i, Expr count, Expr size);

using Exprs = llvm::SmallVector<Expr, 4>;

class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  /// Emits before `op`.
  Emitter(mlir::Location loc, mlir::Operation *op)
      : ImplicitLocOpBuilder(loc, op) {}
  explicit Emitter(mlir::Operation *op) : Emitter(op->getLoc(), op) {}
  Emitter(const Emitter &) = delete;
  Emitter &operator=(const Emitter &) = delete;

  /// Emits before `op` from now on, with its location.
  void moveTo(mlir::Operation *op) {
    setInsertionPoint(op);
    setLoc(op->getLoc());
  }

  /// The schedule of the kernel that it emits into, or null if that has none.
  ScheduleAttr getSchedule() const;

  Expr operator()(mlir::Value value) { return {*this, value}; }
  Exprs wrap(mlir::ValueRange values);
  static llvm::SmallVector<mlir::Value> unwrap(llvm::ArrayRef<Expr> exprs);

  /// Creates, or folds, an op that has one result.
  template <typename OpT, typename... Args>
  Expr emit(Args &&...args) {
    return {*this, createOrFold<OpT>(std::forward<Args>(args)...)};
  }

  Expr constant(mlir::Type type, int64_t value);
  Expr i32(int64_t value) { return constant(getI32Type(), value); }
  Expr f32(double value);
  Expr boolean(bool value) { return constant(getI1Type(), value ? 1 : 0); }

  /// Evaluates an entry region, and returns what it yields.
  Exprs evaluate(mlir::Region &region, Expr score, Expr index);
  /// The same for a region of one block with any arguments.
  Exprs evaluate(mlir::Region &region, llvm::ArrayRef<Expr> arguments);

  /// Gives `region` a block, and fills it with `body`, which returns the
  /// operands of its terminator.
  template <typename TerminatorT>
  Exprs fill(mlir::Region &region, mlir::TypeRange argumentTypes,
             llvm::function_ref<Exprs(const Exprs &)> body) {
    InsertionGuard guard(*this);
    Exprs results = body(startBlock(region, argumentTypes));
    TerminatorT::create(*this, getLoc(), unwrap(results));
    return results;
  }

  using Body = llvm::function_ref<void()>;
  using Branch = llvm::function_ref<Exprs()>;

  /// A constant condition emits the chosen branch alone.
  void when(Expr condition, Body then, Body otherwise = nullptr,
            Likely likely = Likely::Neither);
  Exprs choose(Expr condition, Branch then, Branch otherwise,
               Likely likely = Likely::Neither);
  /// Emits both branches, whatever the condition.
  Exprs chooseAtRunTime(Expr condition, Branch then, Branch otherwise,
                        Likely likely = Likely::Neither);

  /// `for (i = begin; i < end; i += step)`, where `end + step` must not wrap.
  void loop(Expr begin, Operand end, Operand step,
            llvm::function_ref<void(Expr)> body);

  /// `for (i = begin; i < end; ++i) state = body(i, state)`. Returns the last
  /// state.
  Expr loopWith(Expr begin, Expr end, Expr initial,
                llvm::function_ref<Expr(Expr i, Expr state)> body);

  /// `while (condition(state)) state = body(state)`. Returns the last state.
  Exprs loopWhile(const Exprs &initial,
                  llvm::function_ref<Expr(const Exprs &)> condition,
                  llvm::function_ref<Exprs(const Exprs &)> body);

private:
  Exprs startBlock(mlir::Region &region, mlir::TypeRange argumentTypes);
};

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_UTILS_EMITTER_H
