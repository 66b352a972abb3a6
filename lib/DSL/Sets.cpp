// Records the operations on sets.

#include "Recorder.h"

using namespace mlir;
using namespace topk;
using namespace topk::dsl;
using namespace topk::dsl::detail;

Handle dsl::detail::map(Handle set, const EntryFunction &function,
                        SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a map");
  Expr source = r.get(set);
  auto op = ir::MapOp::create(r.e, source.getType(), source);
  std::optional<Input> literal;
  Expr score = r.fillEntryRegion(op, source, [&](Handle x, Handle i) -> Exprs {
    Input result = r.call(function, x, i);
    literal = r.findLiteral(result);
    return {r.get(result)};
  })[0];
  op.getResult().setType(ir::SetType::get(op.getContext(), score.getType()));
  return r.handle(op, literal);
}

Handle dsl::detail::filter(Handle set, const EntryFunction &keep,
                           SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a filter");
  auto op = ir::FilterOp::create(r.e, r.get(set));
  r.fillEntryRegion(op, op.getSource(), [&](Handle x, Handle i) -> Exprs {
    return {r.get(r.call(keep, x, i))};
  });
  return r.handle(op);
}

Handle dsl::detail::slice(Handle set, const Input &begin, const Input &end) {
  Recorder &r = Recorder::forRow(begin.here, "a slice");
  return r.handle(
      ir::SliceOp::create(r.e, r.get(set), r.getI32(begin), r.getI32(end)));
}

Handle dsl::detail::range(const Input &n) {
  Recorder &r = Recorder::forRow(n.here, "a range");
  return r.handle(ir::RangeOp::create(r.e, r.getI32(n)));
}

Handle dsl::detail::segments(Handle set, const Input &from, const Input &to,
                             const Input &size, const Input &identity,
                             const EntryFunction &combine) {
  Recorder &r = Recorder::forRow(from.here, "cutting a set into segments");
  auto [constant, dynamic] = r.getSize(
      size, ir::kMaxSegmentSize,
      "a segment has 1 to " + Twine(ir::kMaxSegmentSize) + " indices");
  Expr source = r.get(set);
  Type score = cast<ir::SetType>(source.getType()).getScoreType();
  auto op = ir::SegmentsOp::create(r.e, source, r.getI32(from), r.getI32(to),
                                   constant, dynamic, r.widen(identity, score));
  r.fillRegion(op, {score, score}, [&](Handle a, Handle b) -> Exprs {
    return {r.widen(r.call(combine, a, b), score)};
  });
  return r.handle(op);
}

Handle dsl::detail::compact(Handle set, int expect, SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "compact");
  if (expect < 0)
    r.fail("a set cannot be expected to hold " + Twine(expect) + " entries");
  return r.handle(ir::CompactOp::create(
      r.e, r.get(set), expect ? r.e.getI32IntegerAttr(expect) : nullptr));
}

Handle dsl::detail::first(Handle set, const Input &n, Ties from) {
  Recorder &r = Recorder::forRow(n.here, "first");
  return r.handle(ir::FirstOp::create(r.e, r.get(set), r.getI32(n),
                                      Recorder::getEnd(from)));
}

Handle dsl::detail::best(Handle set, const Input &n, const EntryFunction &key,
                         Ties ties) {
  Recorder &r = Recorder::forRow(n.here, "best");
  auto op =
      ir::BestOp::create(r.e, r.get(set), r.getI32(n), Recorder::getEnd(ties));
  r.fillEntryRegion(op, op.getSource(), [&](Handle x, Handle i) -> Exprs {
    return {r.get(r.call(key, x, i))};
  });
  return r.handle(op);
}

std::array<Handle, 2> dsl::detail::kth(Handle set, const Input &n,
                                       const EntryFunction &key, Ties ties) {
  Recorder &r = Recorder::forRow(n.here, "kth");
  auto op =
      ir::KthOp::create(r.e, r.get(set), r.getI32(n), Recorder::getEnd(ties));
  r.fillEntryRegion(op, op.getSource(), [&](Handle x, Handle i) -> Exprs {
    Expr own = r.get(r.call(key, x, i));
    if (own.getWidth() > 64)
      r.fail("the key of kth has at most 64 bits");
    return {own};
  });
  return {r.handle(op.getScore()), r.handle(op.getIndex())};
}

Handle dsl::detail::count(Handle set, SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "count");
  return r.handle(ir::CountOp::create(r.e, r.get(set)));
}

Handle dsl::detail::reduce(Binary op, Kind kind, Handle set,
                           SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a reduction");
  using enum ir::Combiner;
  ir::Combiner combiner = Add;
  if (op == Binary::Min)
    combiner = kind == Kind::Int ? SMin : UMin;
  if (op == Binary::Max)
    combiner = kind == Kind::Int ? SMax : UMax;
  return r.handle(ir::ReduceOp::create(r.e, combiner, r.get(set)));
}

std::array<Handle, 3> dsl::detail::estimate(Handle set, const Input &n) {
  Recorder &r = Recorder::forRow(n.here, "an estimate");
  return r.threeResults(ir::EstimateOp::create(r.e, r.get(set), r.getI32(n)));
}

Handle dsl::detail::histogram(Handle set, int bins, const EntryFunction &bin,
                              const EntryFunction &weight,
                              SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a histogram");
  if (bins < 1 || bins > ir::kMaxBins)
    r.fail("a histogram has 1 to " + Twine(ir::kMaxBins) + " bins, not " +
           Twine(bins));
  auto typeFor = [&](Type total) {
    return ir::BinsType::get(r.e.getContext(), bins, total);
  };
  auto op = ir::HistogramOp::create(r.e, typeFor(r.e.getI32Type()), r.get(set));
  r.fillEntryRegion(op, op.getSource(), [&](Handle x, Handle i) {
    Exprs yielded{r.getI32(r.call(bin, x, i))};
    if (weight) {
      Input input = r.call(weight, x, i);
      Type total = r.e.getIntegerType(r.get(input).getWidth() <= 32 ? 32 : 64);
      yielded.push_back(r.widen(input, total));
      op.getResult().setType(typeFor(total));
    }
    return yielded;
  });
  return r.handle(op);
}

Handle dsl::detail::scan(Handle bins, SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a scan");
  return r.handle(ir::ScanOp::create(r.e, r.get(bins)));
}

std::array<Handle, 3> dsl::detail::search(Handle sums, const Input &target) {
  Recorder &r = Recorder::forRow(target.here, "a search");
  Expr table = r.get(sums);
  Type total = cast<ir::SumsType>(table.getType()).getTotalType();
  return r.threeResults(
      ir::SearchOp::create(r.e, table, signedMax(r.widen(target, total), 0)));
}
