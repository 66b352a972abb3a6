// Records the operations on tables.

#include "Recorder.h"

using namespace mlir;
using namespace topk;
using namespace topk::dsl;
using namespace topk::dsl::detail;

static Type getTableType(Recorder &r, Value set, int size, int most,
                         StringRef what) {
  if (size < 1 || size > most)
    r.fail(what + " has 1 to " + Twine(most) + " elements, not " + Twine(size));
  Type score = cast<ir::SetType>(set.getType()).getScoreType();
  if (score.getIntOrFloatBitWidth() > 64)
    r.fail(what + " cannot hold " + Recorder::describe(score));
  return ir::TableType::get(r.e.getContext(), size, score);
}

Handle dsl::detail::tabulate(Handle set, int size, SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a table");
  Expr source = r.get(set);
  Type type = getTableType(r, source, size, ir::kMaxTableSize, "a table");
  return r.handle(ir::TabulateOp::create(r.e, type, source));
}

Handle dsl::detail::totals(Handle bins, SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a table");
  return r.handle(ir::TotalsOp::create(r.e, r.get(bins)));
}

std::array<Handle, 3> dsl::detail::ranking(Handle set, const Input &n, int size,
                                           const EntryFunction &key,
                                           Ties ties) {
  Recorder &r = Recorder::forRow(n.here, "a ranking");
  Expr source = r.get(set);
  Type scores = getTableType(r, source, size, ir::kMaxRanked, "a ranking");
  auto op = ir::RankingOp::create(r.e, scores, ir::getIndicesType(scores),
                                  r.e.getI32Type(), source, r.getI32(n),
                                  Recorder::getEnd(ties));
  r.fillEntryRegion(op, source, [&](Handle x, Handle i) -> Exprs {
    return {r.get(r.call(key, x, i))};
  });
  return r.threeResults(op);
}

Handle dsl::detail::element(Handle table, const Input &index,
                            const Input &otherwise) {
  Recorder &r = Recorder::at(index.here);
  Expr source = r.get(table);
  Type type = cast<ir::TableType>(source.getType()).getElementType();
  return r.handle(ir::ElementOp::create(r.e, source, r.getI32(index),
                                        r.widen(otherwise, type)));
}

Handle dsl::detail::find(Handle table, const Input &value) {
  Recorder &r = Recorder::at(value.here);
  Expr source = r.get(table);
  Type type = cast<ir::TableType>(source.getType()).getElementType();
  if (!type.isInteger(32))
    r.fail("find needs a table of 32-bit integers, but each element is " +
           Recorder::describe(type));
  return r.handle(ir::FindOp::create(r.e, source, r.widen(value, type)));
}
