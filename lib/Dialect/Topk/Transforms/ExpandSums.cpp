// A floating-point sum depends on the order of its terms, and so on the
// threads. `topk.sum` is therefore defined by a method that has no such
// dependence, but takes two reads. A faster sum stands in for it wherever the
// two must round to the same result.

#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Dialect/Topk/Utils/SetExpr.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <cfloat>
#include <cmath>

namespace topk::ir {
#define GEN_PASS_DEF_EXPANDSUMSPASS
#include "topk/Dialect/Topk/Transforms/Passes.h.inc"
} // namespace topk::ir

using namespace mlir;
using namespace topk;
using namespace topk::ir;

constexpr int kFractionBits = DBL_MANT_DIG - 1, kBias = DBL_MAX_EXP - 1;

/// With more bits, the fast sum would too often fail to decide the last of
/// them.
constexpr unsigned kMostFastBits = 32;

static Expr f64(Emitter &e, double value) {
  return e.emit<arith::ConstantOp>(e.getF64FloatAttr(value));
}

static Expr toDouble(Expr integer) {
  Emitter &e = integer.getEmitter();
  return e.emit<arith::SIToFPOp>(e.getF64Type(), Value(integer));
}

/// The sum over `divisor`, given a finite `peak` that bounds the terms'
/// magnitudes. Each term is scaled by a power of 2 that the peak decides, and
/// written as three signed digits. Each column of digits has an exact sum.
static Expr sumDigits(const SetExpr &terms, Expr peak, Expr divisor) {
  Emitter &e = terms.getEmitter();
  constexpr int kDigits = 3, kDigitBits = 31;
  constexpr int64_t kBase = int64_t{1} << kDigitBits;
  // Adding this rounds a float to an integer, which lands in its low bits.
  Expr rounder = f64(e, std::ldexp(1.5, kFractionBits));
  // The exponent is clamped from below, so that a tiny peak has a finite scale.
  Expr exponent = max(peak.bits() >> kFractionBits, kDigitBits - 1);
  Expr scale =
      ((exponent.like(2 * kBias + kDigitBits - 1) - exponent) << kFractionBits)
          .bitcast(e.getF64Type());

  Exprs columns;
  for (int place = kDigits - 1; place >= 0; --place) {
    auto digitOf = [&](Entry term) {
      Expr rest = term.score * scale;
      for (int i = 0; i < place; ++i)
        rest = (rest - (rest + rounder - rounder)) * kBase;
      return (rest + rounder).bits() - rounder.bits();
    };
    columns.push_back(terms.map(digitOf).reduce(Combiner::Add));
  }
  Expr total = f64(e, 0);
  for (Expr column : columns)
    total = total / kBase + toDouble(column);
  return total / divisor / scale;
}

static Expr sumInAnyOrder(const SetExpr &terms, Expr count) {
  Emitter &e = terms.getEmitter();
  auto extremeKey = [&](Combiner combiner, End nan) {
    return terms.map([&](Entry term) { return e.emit<KeyOp>(term.score, nan); })
        .reduce(combiner);
  };
  Expr lowKey = extremeKey(Combiner::UMin, End::Low),
       highKey = extremeKey(Combiner::UMax, End::High);
  Expr low = e.emit<FromKeyOp>(e.getF64Type(), lowKey),
       high = e.emit<FromKeyOp>(e.getF64Type(), highKey);
  Expr peak = max(abs(low), abs(high)), divisor = toDouble(count);
  // The extremes alone decide a sum that has an infinity or a NaN.
  return select(lowKey > highKey, f64(e, 0) / divisor,
                select(peak < f64(e, INFINITY), sumDigits(terms, peak, divisor),
                       (low + high) / divisor));
}

/// Rounds to `bits` significant bits. It rounds up from a little less than
/// halfway, because exact sums of short floats often lie just halfway, where no
/// inexact sum could tell which way they round.
static Expr round(Expr x, unsigned bits) {
  int64_t unit = int64_t{1} << (DBL_MANT_DIG - bits);
  Expr rounded =
      ((x.bits() + (unit / 2 + unit / 384)) & -unit).bitcast(x.getType());
  return select(x == x, rounded, x) + 0;
}

static Expr expand(Emitter &e, SumOp op) {
  SetExpr set(e, op.getSource()), unfiltered = set.withoutFilters();
  // Adding a zero is cheaper than a branch around the addition.
  SetExpr terms = unfiltered.map([&](Entry entry) {
    Viewed term = set.view(entry);
    return select(term.kept, term.entry.score, 0);
  });
  auto slowly = [&]() -> Exprs {
    return {round(sumInAnyOrder(terms, e(op.getDivisor())), op.getBits())};
  };
  if (op.getBits() > kMostFastBits)
    return slowly()[0];

  auto estimate = EstimateSumOp::create(e, terms);
  Expr divisor = toDouble(e(op.getDivisor()));
  Expr guess = e(estimate.getSum()) / divisor;
  // Besides the estimate's own error, this covers that of the slow sum, and of
  // each division and underflow in either.
  Expr error = e(estimate.getMagnitude()) / abs(divisor) * f64(e, 0x1p-51) +
               abs(guess) * f64(e, 0x1p-48) + f64(e, 8 * DBL_TRUE_MIN);
  Expr rounded = round(guess - error, op.getBits());
  return e.choose(
      rounded == round(guess + error, op.getBits()),
      [&]() -> Exprs { return {rounded}; }, slowly)[0];
}

namespace {
struct ExpandSumsPass : ir::impl::ExpandSumsPassBase<ExpandSumsPass> {
  void runOnOperation() override {
    getOperation().walk([](SumOp op) {
      Emitter e(op);
      op.replaceAllUsesWith(Value(expand(e, op)));
      op.erase();
    });
  }
};
} // namespace
