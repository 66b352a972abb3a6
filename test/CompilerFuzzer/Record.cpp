// Makes the language's calls for each node. Types are known only at run time
// here, so most are the untyped calls behind the language's templates.

#include "Record.h"

#include "Arithmetic.h"
#include "topk/DSL/DSL.h"
#include "topk/Reference/Elements.h"

#include <cmath>

using namespace topk;
using namespace topk::fuzz;
namespace detail = dsl::detail;
using detail::Handle;
using detail::Handles;
using dsl::SourceLocation;

namespace {
class Recorder {
public:
  Recorder(const Program &program, bool plantFault)
      : handles(program.values), plantFault(plantFault) {}

  Handles run(const Block &block, const Handles &arguments = {}) {
    bind(block.arguments, arguments);
    for (const Node &node : block.nodes)
      bind(node.results, isAmong(node.op, Op::Input, Op::Rank)
                             ? Handles{recordScalar(node)}
                             : recordRowOp(node));
    return lookUp(block.yields);
  }

private:
  Handle recordScalar(const Node &node);
  Handles recordRowOp(const Node &node);
  Handle recordSink(const Node &node);
  std::array<Handle, 2> recordGroup(const Node &node);

  void bind(const Values &values, const Handles &to) {
    for (size_t i = 0; i < values.size(); ++i)
      handles[values[i].id] = to[i];
  }
  Handles lookUp(const Values &values) const {
    Handles found;
    for (Value value : values)
      found.push_back(handles[value.id]);
    return found;
  }
  /// Gives a node's operands by number, with the caller's line.
  auto operandsOf(const Node &node) const {
    return [&](size_t i, SourceLocation here = SourceLocation::current()) {
      Value value = node.operands[i];
      return detail::Input{handles[value.id], value.type.kind, here};
    };
  }
  detail::EntryFunction
  function(const Block &region,
           SourceLocation here = SourceLocation::current()) {
    return [=, this, &region](Handle score, Handle index) {
      return detail::Input{run(region, {score, index})[0],
                           region.yields[0].type.kind, here};
    };
  }

  Handles handles;
  bool plantFault;
};
} // namespace

/// The member of one of the language's enums that `op` stands for.
template <typename Enum>
static Enum translate(Op op, Op first) {
  return static_cast<Enum>(static_cast<int>(op) - static_cast<int>(first));
}

static std::string nameOf(const Node &argument) {
  return "v" + std::to_string(argument.results[0].id);
}

static Ties tiesOf(const Node &node) { return node.a ? Ties::High : Ties::Low; }

static Handle convert(const detail::Input &input, Type type) {
  return type.isFloat() ? detail::convert(input, type.element())
                        : detail::resize(input, type.bits);
}

static Handle binary(Op op, const detail::Input &x, const detail::Input &y) {
  Handle result = detail::binary(translate<detail::Binary>(op, Op::Add), x, y);
  // Of two zeros, `min` and `max` may give either. Adding 0 makes both +0.
  if (x.kind == Kind::Float && isAmong(op, Op::Min, Op::Max))
    return (dsl::Float(result) + 0).handle();
  return result;
}

/// A literal has only 64 bits.
static Handle wideConstant(Word bits, int width) {
  auto half = [&](int at) {
    Handle literal = detail::resize({static_cast<int64_t>(bits >> at),
                                     Kind::UInt, SourceLocation::current()},
                                    128);
    return dsl::UInt(literal) << at;
  };
  return resize(half(64) | half(0), width).handle();
}

static Handle segments(Handle set, const detail::Input &from,
                       const detail::Input &to, const detail::Input &size,
                       const Node &node) {
  auto op = static_cast<Op>(node.b);
  Type type = node.results[0].type.scalar();
  auto input = [&](auto value) {
    return detail::Input{value, type.kind, from.here};
  };
  auto combine = [&](Handle x, Handle y) {
    return input(convert(input(binary(op, input(x), input(y))), type));
  };
  detail::Input identity =
      input(type.isFloat() ? convert(input(double{NAN}), type)
                           : wideConstant(identityOf(op, type), type.bits));
  Handle runs = detail::segments(set, from, to, size, identity, combine);
  if (!type.isFloat())
    return runs;
  // A run's only score may have been combined with nothing, and still be -0.
  return detail::map(
      runs, [&](Handle x, Handle) { return combine(x, x); }, from.here);
}

/// The language leaves a NaN's bits open, so they give 0 here.
static Handle bitsOfNumber(dsl::Float x) {
  // NOLINTNEXTLINE(misc-redundant-expression): it is the test for NaN.
  return select(x == x, dsl::bitsOf(x), 0).handle();
}

/// Leaves out what does not beat the estimate, if enough entries do.
static Handle bestByEstimate(dsl::Set<dsl::Float> set, dsl::Int n,
                             const Node &node) {
  using namespace dsl;
  auto [threshold, low, high] = estimate(set, n);
  Float bar = std::array{threshold, low, high}[node.b];
  Bool tooFew = count(set.filter([&](auto e) { return e.score > bar; })) < n;
  Set<Float> candidates =
      compact(set.filter([&](auto e) { return tooFew || e.score > bar; }));
  auto keyOf = [](auto e) { return ~key(e.score, NanOrder::Low); };
  return best(candidates, n, keyOf, tiesOf(node)).handle();
}

/// Unlike a selection, this does not recover if a sweep loses some entries.
static Handle countByEstimate(dsl::Set<dsl::Float> set, dsl::Int n,
                              bool compacts) {
  using namespace dsl;
  Float bar = estimate(set, n).threshold;
  Set<Float> high = set.filter([&](auto e) { return e.score > bar; });
  Int others = count(set.filter([&](auto e) { return !(e.score > bar); }));
  return (others + count(compacts ? compact(high) : high)).handle();
}

static dsl::Bool isEstimatedWell(dsl::Float power) {
  // The errors of `estimateExp2`, of `exp2` and of the products below.
  constexpr double kError = 1e-6 + 2e-7 + 2e-7, kLeastNormal = 0x1p-126;
  dsl::Float estimate = dsl::estimateExp2(power), exact = dsl::exp2(power);
  return (estimate >= exact * (1 - kError) - kLeastNormal &&
          estimate <= exact * (1 + kError) + kLeastNormal) ||
         (dsl::isnan(power) && dsl::isnan(estimate));
}

/// Any op from Floor to Sigmoid.
static dsl::Float applyFunction(Op op, dsl::Float x) {
  using namespace dsl;
  Float (*const functions[])(Float::Arg) = {
      floor, ceil, trunc, round, rint, exp,   exp2, expm1,
      log,   log2, log10, log1p, sqrt, rsqrt, tanh, sigmoid};
  return functions[translate<int>(op, Op::Floor)](x);
}

static Handle definedSumExp(dsl::Set<dsl::Float> set, dsl::Float scale) {
  auto [peak, total] = sumExp(set, scale);
  return select(count(set) == 0 || dsl::isnan(peak), 0, total).handle();
}

/// Any other op from Sum to LogSumExp.
template <typename T>
static Handle reduce(Op op, dsl::Set<T> set) {
  if constexpr (std::is_same_v<T, dsl::Float>)
    if (op == Op::Mean || op == Op::LogSumExp)
      return (op == Op::Mean ? mean(set) : logSumExp(set)).handle();
  if (op == Op::Sum)
    return sum(set).handle();
  return (op == Op::Minimum ? minimum(set) : maximum(set)).handle();
}

/// Calls a template with the language's type for a kind of number.
static Handle withKind(Kind kind, const auto &function) {
  if (kind == Kind::Float)
    return function.template operator()<dsl::Float>();
  return kind == Kind::Int ? function.template operator()<dsl::Int>()
                           : function.template operator()<dsl::UInt>();
}

Handle Recorder::recordScalar(const Node &node) {
  auto in = operandsOf(node);
  Handles x = lookUp(node.operands);
  Type type = node.results[0].type;
  SourceLocation here = SourceLocation::current();
  switch (node.op) {
  case Op::Input:
  case Op::Updated:
  case Op::Output:
  case Op::Trace: {
    Handle matrix = detail::matrixArgument(
        nameOf(node), type.kind, type.inMemory(),
        {.rows = kAnyExtent, .strided = node.a != 0}, here);
    return node.op == Op::Trace ? detail::trace(matrix, here) : matrix;
  }
  case Op::Argument:
    return detail::scalarArgument(nameOf(node), type.kind, type.element(),
                                  here);
  case Op::Constant:
  case Op::Literal: {
    detail::Input number{node.a, type.kind, here};
    if (type.isFloat())
      number.value = reference::decodeScore(type.element(), node.a);
    return node.op == Op::Literal ? detail::literal(number)
                                  : convert(number, type);
  }
  case Op::Row:
    return detail::row(here);
  case Op::Rows:
    return detail::rows(x[0], here);
  case Op::Columns:
    return detail::columns(x[0], here);
  case Op::Gather:
    return detail::gather(x[0], in(1), in(2), in(3));
  case Op::Element:
    return detail::element(x[0], in(1), in(2));
  case Op::Find:
    return detail::find(x[0], in(1));
  case Op::Pow:
    return dsl::pow(dsl::Float(x[0]), dsl::Float(x[1])).handle();
  case Op::CopySign: {
    // The language leaves a NaN's sign open.
    dsl::Float sign(x[1]);
    return dsl::copysign(dsl::Float(x[0]), select(dsl::isnan(sign), 1, sign))
        .handle();
  }
  case Op::IsNan:
    return dsl::isnan(dsl::Float(x[0])).handle();
  case Op::IsInf:
    return dsl::isinf(dsl::Float(x[0])).handle();
  case Op::IsFinite:
    return dsl::isfinite(dsl::Float(x[0])).handle();
  case Op::Clamp:
    return withKind(type.kind, [&]<typename T>() {
      return dsl::clamp(T(x[0]), T(x[1]), T(x[2])).handle();
    });
  case Op::AtMost:
    return dsl::atMost(dsl::Float(x[0]), dsl::Float(x[1])).handle();
  case Op::EstimateExp2:
    return isEstimatedWell(dsl::Float(x[0])).handle();
  case Op::ToWeight:
    return dsl::toWeight(dsl::Float(x[0])).handle();
  case Op::Philox:
    return dsl::philox(dsl::UInt(x[0]), dsl::UInt(x[1]), dsl::UInt(x[2]))
        .handle();
  case Op::ScoreOf:
    return detail::scoreOf(in(0), type.element());
  case Op::ToBits:
    return bitsOfNumber(dsl::Float(x[0]));
  case Op::FromBits:
    return type.bits == 16 ? detail::fromBits(in(0), type.element())
                           : detail::unary(detail::Unary::FromBits, in(0));
  case Op::Select:
    return detail::select(in(0), in(1), in(2));
  case Op::Fma:
    return detail::fma(in(0), in(1), in(2));
  case Op::Convert:
    return convert(in(0), type);
  case Op::Reinterpret:
    return detail::unary(detail::Unary::Reinterpret, in(0));
  case Op::ToInt:
    return detail::truncate(in(0), node.a, node.b);
  case Op::Key:
    return detail::key(in(0), node.a ? NanOrder::High : NanOrder::Low);
  case Op::Rank:
    return detail::rank(in(0), in(1), tiesOf(node));
  default:
    break;
  }
  if (isAmong(node.op, Op::Negate, Op::LeadingZeros))
    return detail::unary(translate<detail::Unary>(node.op, Op::Negate), in(0));
  if (isAmong(node.op, Op::Floor, Op::Sigmoid))
    return applyFunction(node.op, dsl::Float(x[0])).handle();
  if (isAmong(node.op, Op::Eq, Op::Ge))
    return detail::compare(translate<detail::Comparison>(node.op, Op::Eq),
                           in(0), in(1));
  return binary(node.op, in(0), in(1));
}

Handle Recorder::recordSink(const Node &node) {
  auto in = operandsOf(node);
  Handles x = lookUp(node.operands);
  auto label = [&](Handle, Handle index) {
    Type type = node.operands[1].type;
    dsl::Int::Arg shifted = dsl::Int(index) + node.a;
    return detail::Input{convert(shifted, type), type.kind, shifted.here};
  };
  std::vector<detail::Output> outputs{{x[1], in(2), label}};
  for (size_t i = 0; i < node.regions.size(); ++i)
    outputs.push_back({x[2 * i + 3], in(2 * i + 4), function(node.regions[i])});
  return detail::sink(x[0], outputs, SourceLocation::current());
}

std::array<Handle, 2> Recorder::recordGroup(const Node &node) {
  auto in = operandsOf(node);
  Handles x = lookUp(node.operands);
  std::vector<detail::Output> outputs, heads;
  for (size_t i = 1; i < node.regions.size(); ++i)
    (i + node.b < node.regions.size() ? outputs : heads)
        .push_back({x[2 * i], in(2 * i + 1), function(node.regions[i])});
  return detail::group(x[0], node.a, function(node.regions[0]), in(1), outputs,
                       heads);
}

Handles Recorder::recordRowOp(const Node &node) {
  auto in = operandsOf(node);
  Handles x = lookUp(node.operands);
  auto list = [](auto array) { return Handles(array.begin(), array.end()); };
  auto size = [&] {
    return x.size() > 3 ? in(3) : detail::Input{node.a, Kind::Int, in(0).here};
  };
  const std::vector<Block> &regions = node.regions;
  if (node.op == Op::SumExp)
    return {definedSumExp(dsl::Set<dsl::Float>(x[0]), dsl::Float(x[1]))};
  if (isAmong(node.op, Op::Sum, Op::LogSumExp))
    return {withKind(node.results[0].type.kind, [&]<typename T>() {
      return reduce(node.op, dsl::Set<T>(x[0]));
    })};
  switch (node.op) {
  case Op::Load:
    return list(detail::load(x[0], in(1), in(2), in(3)));
  case Op::Range:
    return {detail::range(in(0))};
  case Op::Segments:
    return {segments(x[0], in(1), in(2), size(), node)};
  case Op::Tabulate:
    return {detail::tabulate(x[0], node.b, SourceLocation::current())};
  case Op::Ranking:
    return list(detail::ranking(x[0], in(1), node.b, function(regions[0]),
                                tiesOf(node)));
  case Op::Kth: {
    Handles found;
    for (size_t place = 1; place < x.size(); ++place)
      for (Handle part :
           detail::kth(x[0], in(place), function(regions[0]), tiesOf(node)))
        found.push_back(part);
    return found;
  }
  case Op::RunningTotal:
    return list(detail::runningTotal(x[0], function(regions[0]),
                                     function(regions[1]), tiesOf(node),
                                     SourceLocation::current()));
  case Op::Reach:
    return list(detail::reach(x[0], in(1)));
  case Op::Prefix:
    return {detail::prefix(x[0], in(1))};
  case Op::Slice:
    return {detail::slice(x[0], in(1), in(2))};
  case Op::Map:
    return {detail::map(x[0], function(regions[0]), SourceLocation::current())};
  case Op::Filter:
    return {
        detail::filter(x[0], function(regions[0]), SourceLocation::current())};
  case Op::First:
    return {detail::first(x[0], in(1), tiesOf(node))};
  case Op::Best:
    return {detail::best(x[0], in(1), function(regions[0]), tiesOf(node))};
  case Op::BestByEstimate:
    return {bestByEstimate(dsl::Set<dsl::Float>(x[0]), dsl::Int(x[1]), node)};
  case Op::Compact:
  case Op::CompactFew:
    return {detail::compact(x[0], node.a, SourceLocation::current())};
  case Op::Histogram:
  case Op::WeightedHistogram:
    return {
        detail::histogram(x[0], node.a, function(regions[0]),
                          regions.size() > 1 ? function(regions[1]) : nullptr,
                          SourceLocation::current())};
  case Op::Scan:
    return {detail::scan(x[0], SourceLocation::current())};
  case Op::Totals:
    return {detail::totals(x[0], SourceLocation::current())};
  case Op::Search:
    return list(detail::search(x[0], in(1)));
  case Op::Count:
    return {(count(dsl::Set<dsl::Int>(x[0])) + int{plantFault}).handle()};
  case Op::CountByEstimate:
    return {
        countByEstimate(dsl::Set<dsl::Float>(x[0]), dsl::Int(x[1]), node.a)};
  case Op::Sink:
    return {recordSink(node)};
  case Op::Sort:
    detail::sort(x[0], x[1], function(regions[0]), tiesOf(node),
                 SourceLocation::current());
    return {};
  case Op::Expand:
    detail::expand(x[0], size(), in(1), in(2));
    return {};
  case Op::Append:
    detail::append(x[0], x[1], SourceLocation::current());
    return {};
  case Op::Store:
    detail::store(x[0], x[1], SourceLocation::current());
    return {};
  case Op::Write:
    detail::write(x[0], in(1), in(2));
    return {};
  case Op::Group:
    return list(recordGroup(node));
  case Op::FollowSelections:
    detail::notePaths(x[0], SourceLocation::current());
    return {};
  case Op::Note:
    detail::note(x[0], node.a, SourceLocation::current());
    return {};
  case Op::Loop:
    return detail::loop(
        x, [&](const Handles &state) { return run(regions[0], state)[0]; },
        [&](const Handles &state) { return run(regions[1], state); },
        SourceLocation::current());
  default:
    return detail::branch(
        in(0), [&] { return run(regions[0]); }, [&] { return run(regions[1]); },
        /*bothAreUsual=*/node.a != 0);
  }
}

dsl::Program fuzz::record(const Program &program, bool plantFault) {
  return {"fuzzed", [&program, plantFault] {
            Recorder(program, plantFault).run(program.body);
          }};
}
