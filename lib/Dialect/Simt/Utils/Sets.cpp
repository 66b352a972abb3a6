#include "topk/Dialect/Simt/Utils/Sets.h"

#include "topk/Dialect/Simt/Utils/Elements.h"
#include "topk/Dialect/Simt/Utils/Segments.h"
#include "topk/Dialect/Topk/IR/Lineage.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

void simt::ifKept(Value set, Value ancestor, Entry entry,
                  function_ref<void(Entry)> body) {
  Viewed viewed = applyViews(set, ancestor, entry);
  entry.index.getEmitter().when(viewed.kept, [&] { body(viewed.entry); });
}

SmallVector<CachedOp> simt::findCaches(Value set) {
  // Each cache that may or may not be valid costs a copy of the sweep.
  constexpr int kMostUncertain = 2;
  SmallVector<CachedOp> caches;
  int uncertain = 0;
  for (Value ancestor : ir::getLineage(set))
    if (auto cache = ancestor.getDefiningOp<CachedOp>();
        cache && (matchPattern(cache.getValid(), m_Constant()) ||
                  ++uncertain <= kMostUncertain))
      caches.push_back(cache);
  return caches;
}

//===----------------------------------------------------------------------===//
// Span
//===----------------------------------------------------------------------===//

Span::Span(Emitter &e, Value set) : set(set) {
  SmallVector<Value> lineage = ir::getLineage(set);
  root = lineage.back();
  window = root.getDefiningOp<WindowOp>();
  begin = window ? e(window.getBegin()) : e.i32(0);
  if (window)
    end = e(window.getEnd());
  else if (auto range = root.getDefiningOp<ir::RangeOp>())
    end = signedMax(e(range.getN()), 0);
  else
    end = Segments(e, root.getDefiningOp<ir::SegmentsOp>()).count();
  for (Value ancestor : lineage) {
    if (auto slice = ancestor.getDefiningOp<ir::SliceOp>()) {
      begin = signedMin(signedMax(begin, e(slice.getBegin())), end);
      end = signedMax(signedMin(end, e(slice.getEnd())), begin);
    }
  }
}

Viewed Span::view(Expr score, Expr column) const {
  return ir::applyViews(set, root, {score, column}, /*withSlices=*/false);
}

Expr Span::readRoot(Expr column) const {
  Emitter &e = column.getEmitter();
  if (window)
    return loadElement(window.getMatrix(), e(window.getRow()), column);
  if (auto segments = root.getDefiningOp<ir::SegmentsOp>())
    return Segments(e, segments).foldAlone(column);
  return column;
}

Viewed Span::read(Expr column) const { return view(readRoot(column), column); }

Viewed Span::readIf(Expr wanted, Expr column) const {
  Emitter &e = column.getEmitter();
  Expr exists = wanted & (column - begin < end - begin), score = column;
  if (!root.getDefiningOp<ir::RangeOp>()) {
    Type type = cast<ir::SetType>(root.getType()).getScoreType();
    score = e.choose(
        exists, [&]() -> Exprs { return {readRoot(column)}; },
        [&]() -> Exprs { return {e.constant(type, 0)}; })[0];
  }
  Viewed viewed = view(score, column);
  return {exists & viewed.kept, viewed.entry};
}

std::optional<int64_t> Span::knownSize() const {
  return getConstantIntValue(Value(end - begin));
}

int64_t Span::rangeDepth(const Team &team) const {
  constexpr int64_t kMaxDepth = 16;
  auto range = root.getDefiningOp<ir::RangeOp>();
  if (!range)
    return 1;
  // A multiple of a constant is taken in runs of that length.
  auto product = range.getN().getDefiningOp<arith::MulIOp>();
  std::optional<int64_t> run =
      product ? getConstantIntValue(product.getRhs()) : knownSize();
  return std::clamp<int64_t>(
      llvm::divideCeilSigned(run.value_or(0), team.threads()), 1, kMaxDepth);
}

ValueRange Span::getHeld() const {
  bool whole = window && Value(begin) == window.getBegin() &&
               Value(end) == window.getEnd();
  return whole ? window.getHeld() : ValueRange();
}

void Span::countRead() const {
  if (auto segments = root.getDefiningOp<ir::SegmentsOp>())
    return Span(begin.getEmitter(), segments.getSource()).countRead();
  if (window)
    TraceReadOp::create(begin.getEmitter());
}

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

Vectors::Vectors(Value matrix, Expr row, Expr begin, Expr end)
    : e(row.getEmitter()), matrix(matrix),
      type(cast<ir::MatrixType>(matrix.getType())), row(row), begin(begin),
      end(end), bodyBegin(begin) {
  int elementBytes = static_cast<int>(type.getElementWidth() / 8);
  elements = getVectorWidth(Team(e).schedule(), type);
  words = elements == 1 ? 1 : kVectorBytes / 4;
  if (elements > 1) {
    Expr address = e.emit<AddressOp>(matrix, row, begin).resize(32);
    Expr head = ((e.i32(0) - address) & (kVectorBytes - 1)) / elementBytes;
    bodyBegin = min(begin + head, end);
  }
  vectors = (end - bodyBegin) / elements;
}

Exprs Vectors::load(Expr vector) const {
  if (elements == 1)
    return {e.emit<GlobalLoadOp>(matrix, row, firstColumn(vector)).bits()};
  return e.wrap(
      VectorLoadOp::create(e, matrix, row, bodyBegin, vector).getResults());
}

Exprs Vectors::blank(int vectors) const {
  Expr zero =
      elements == 1 ? e.constant(type.getStoredType(), 0).bits() : e.i32(0);
  return Exprs(static_cast<size_t>(vectors) * words, zero);
}

Exprs Vectors::loadBatch(Expr first, const Share &share, int depth,
                         const Exprs &otherwise) const {
  Exprs batch;
  for (int i = 0; i < depth; ++i) {
    Expr vector = addWithoutWrap(first, e.i32(i * share.itemStep));
    batch.append(e.choose(
        vector < share.end, [&] { return load(vector); },
        [&] { return Exprs(ArrayRef(otherwise).slice(batch.size(), words)); }));
  }
  return batch;
}

Expr Vectors::hasEdge(const Thread &thread) const {
  if (elements == 1)
    return e.boolean(false);
  return (thread.id < end - begin - vectors * elements) &
         (Team(e).block() == 0);
}

Expr Vectors::edgeColumn(const Thread &thread) const {
  Expr column = begin + thread.id;
  return select(column < bodyBegin, column, column + vectors * elements);
}

Exprs Vectors::loadEdge(const Thread &thread) const {
  auto read = [&] {
    Expr bits = e.emit<GlobalLoadOp>(matrix, row, edgeColumn(thread)).bits();
    Exprs vector = blank();
    unsigned width = vector[0].getWidth();
    for (unsigned bit = 0; bit < bits.getWidth(); bit += width)
      vector[bit / width] = (bits >> bit).resize(width);
    return vector;
  };
  return e.choose(hasEdge(thread), read, [&] { return blank(); });
}

Exprs Vectors::loadFirst(const Share &share, int depth) const {
  return Team(e).compute([&](const Thread &thread) {
    Exprs first = loadBatch(share.firstOf(thread), share, depth, blank(depth));
    first.append(loadEdge(thread));
    return first;
  });
}

Expr Vectors::element(ArrayRef<Expr> words, int i) const {
  return element(words, e.i32(i));
}

Expr simt::pick(ArrayRef<Expr> values, Expr i) {
  // The tree would fold away too, but leave its constants behind.
  if (std::optional<int64_t> known = getConstantIntValue(Value(i)))
    return values[*known & (values.size() - 1)];
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  return select((i & static_cast<int64_t>(half)) == 0,
                pick(values.take_front(half), i),
                pick(values.drop_front(half), i));
}

Expr Vectors::element(ArrayRef<Expr> words, Expr i) const {
  int64_t width = type.getElementWidth(), perWord = 32 / width;
  Expr bits;
  if (width == words.front().getWidth())
    bits = pick(words, i);
  else if (width < 32)
    bits = (pick(words, i / perWord) >> ((i & (perWord - 1)) * width))
               .resize(width);
  else
    bits = pick(words, i * 2).resize(64) |
           (pick(words, i * 2 + 1).resize(64) << 32);
  return widenElement(type, bits.bitcast(type.getStoredType()));
}
