#include "Selection.h"

#include "Arguments.h"
#include "Masking.h"
#include "topk/Support/KernelABI.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

Selection::Selection(const SelectOptions &options)
    : options(options), signature(selectSignature(options)),
      type(options.scoreType),
      scores(*declare<ScoreMatrix>(signature, "scores")),
      stack(declare<ScoreMatrix>(signature, "stack")),
      starts(declare(signature, "starts")),
      limits(declare(signature, "limits")),
      indices(*declare(signature, "indices")),
      values(declare<ScoreMatrix>(signature, "values")),
      counts(declare(signature, "counts")),
      kth(declare<ScoreMatrix>(signature, "kth")),
      trace(declare(signature, "trace")),
      padIndex(argument<Int>("pad_index", ElementType::I32)),
      ks(declare(signature, "ks")), map(options, signature),
      rawIndices(declare(signature, "raw_indices")),
      masked(declare<ScoreMatrix>(signature, "masked")), place(findScores()),
      window(loadWindow()), k(readK()), out(makeSink()) {
  if (!trace)
    return;
  trace->followSelections();
  counts->write(0, min(count(window.entries), k));
}

Selection::Place Selection::findScores() const {
  if (!stack)
    return {scores, row(), int32(0)};
  Int rows = max(stack->rows(), 1);
  return {*stack, row() % rows, row() / rows * scores.columns()};
}

Window<Float> Selection::load(Int::Arg from, Int::Arg to) const {
  if (!stack)
    return scores.load(row(), from, to);
  auto inStack = [&](Int::Arg column) {
    return place.first +
           int32(min(max(int64(column), 0), int64(scores.columns())));
  };
  return stack->load(place.row, inStack(from), inStack(to));
}

Int Selection::readLimit() const {
  if (options.nextN == 1 && options.divisor == 1)
    return limits->at(row(), 0, 0);
  Int later = options.nextN - 1 - row() % options.nextN;
  Int shared = limits->at(row() / options.nextN, 0, 0);
  return (max(shared, later) - later) / options.divisor;
}

Window<Float> Selection::loadWindow() const {
  if (!options.windows)
    return load();
  Int start = int64(starts->at(row(), 0, 0));
  Int limit = int64(readLimit());
  Int end = options.limitsAreEnds ? limit : start + limit;
  if (!options.limitsAreEnds && options.boundType == ElementType::I64)
    end = saturatingEnd(start, limit);
  Bool limited = limits->rows() > 0 && limits->columns() > 0;
  return load(start, select(limited, end, INT64_MAX));
}

Int Selection::readK() const {
  Int most = indices.columns() / options.poolSize;
  if (!ks)
    return most;
  Int own = ks->at(row(), 0, 0);
  // A mask is a sampler's filter, which a k of 0 or less turns off.
  return int32(select(own > 0, min(own, most), masked ? INT32_MAX : 0));
}

std::optional<Sink<Float>> Selection::makeSink() const {
  if (masked)
    return std::nullopt;
  auto raw = [&](Score e) {
    return options.relativeIndices ? e.index - window.begin * options.poolSize
                                   : e.index - place.first;
  };
  std::function<Int(Int)> apply = map.forRow(padIndex);
  auto mapped = [&](Score e) { return apply(raw(e)); };
  std::vector<Sink<Float>::Output> outputs{{indices, mapped, padIndex}};
  if (values)
    outputs.push_back(
        values->asOutput<Float>([](Score e) { return e.score; }, worstScore()));
  if (rawIndices)
    outputs.emplace_back(*rawIndices, raw, Int::Arg(padIndex));
  Sink<Float> sink(window.entries, outputs);
  if (options.poolSize > 1) {
    Int end = window.end * options.poolSize;
    sink.expand(options.poolSize, end, end + map.tailLength());
  }
  if (options.order == Order::Index)
    sink.sortBy([](Score e) { return asUInt(e.index); });
  if (options.order == Order::Value)
    sink.sortBy([&](Score e) { return key(e); }, options.ties);
  return sink;
}

UInt Selection::key(Score entry) const {
  UInt ascending = type.toKey(entry.score, options.nan);
  return options.largest ? ~ascending : ascending;
}

void Selection::write(Scores winners, SourceLocation here) const {
  if (out)
    out->append(winners, here);
  if (kth)
    writeKth(maximum(winners.map(
        [&](Score e) { return rank(key(e), e.index, options.ties); })));
  if (masked)
    writeMasked(maximum(winners.map([&](Score e) { return key(e); })));
}

void Selection::writeKth(UInt worstRank) const {
  // A key forgets the sign of a zero, so the score is read again.
  UInt tie = resize(options.ties == Ties::Low ? worstRank : ~worstRank, 32);
  Int index = asInt(tie & ((1U << kIndexBits) - 1));
  Bool full = count(window.entries) >= k && k > 0;
  kth->write(0,
             place.matrix.at(place.row, select(full, index, -1), worstScore()));
}

void Selection::writeMasked(UInt worstKey) const {
  Scores all = options.windows ? scores.load(row()).entries : window.entries;
  auto survives = [&](Score e) {
    Bool good = key(e) <= worstKey && k > 0;
    return options.windows
               ? good && e.index >= window.begin && e.index < window.end
               : good;
  };
  masked->store(options.mask == Mask::Fill
                    ? fill(all, survives, worstScore())
                    : renormalize(all, survives, valueType(options.scoreType)));
}

void Selection::noteShortRow() const {
  if (trace)
    trace->note(static_cast<int32_t>(SelectPath::ShortRow));
}
