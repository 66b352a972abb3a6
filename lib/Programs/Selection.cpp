#include "Selection.h"

#include "topk/Compiler/Compiler.h"

#include <cmath>
#include <exception>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

Selection::Selection(const SelectOptions &options)
    : options(options),
      scores(options.scoreType,
             options.stridedColumns ? Columns::Strided : Columns::Adjacent),
      starts(options.boundType), limits(options.boundType),
      indices(options.indexType), values(options.scoreType),
      counts(ElementType::I32), kth(options.scoreType),
      padIndex(argument<Int>(ElementType::I32)), window(loadWindow()),
      k(indices.columns()), out(makeSink()) {
  if (options.reports)
    counts.write(0, min(count(window.entries), k));
}

Window<Float> Selection::loadWindow() const {
  if (!options.windows)
    return scores.load(row());
  Int start = int64(starts.at(row(), 0, 0));
  Int limit = int64(limits.at(row(), 0, 0));
  Int end = options.limitsAreEnds ? limit : start + limit;
  if (!options.limitsAreEnds && options.boundType == ElementType::I64) {
    Bool wrapped = ((start ^ end) & (limit ^ end)) < 0;
    end = select(wrapped, select(limit < 0, end.like(0), INT64_MAX), end);
  }
  Bool limited = limits.rows() > 0 && limits.columns() > 0;
  return scores.load(row(), start, select(limited, end, INT64_MAX));
}

double Selection::worstScore() const {
  return options.largest ? -INFINITY : INFINITY;
}

Sink<Float> Selection::makeSink() const {
  auto index = [&](Score e) {
    return options.relativeIndices ? e.index - window.begin : e.index;
  };
  std::vector<Sink<Float>::Output> outputs{{indices, index, padIndex}};
  if (options.values)
    outputs.emplace_back(
        values, [](Score e) { return e.score; }, Float::Arg(worstScore()));
  Sink<Float> sink(window.entries, outputs);
  if (options.order == Order::Index)
    sink.sortBy([](Score e) { return asUInt(e.index); });
  if (options.order == Order::Value)
    sink.sortBy([&](Score e) { return key(e); }, options.ties);
  return sink;
}

//===----------------------------------------------------------------------===//
// The order
//===----------------------------------------------------------------------===//

Float Selection::merit(Score entry) const {
  return options.largest ? entry.score : -entry.score;
}

bool Selection::nanIsBest() const {
  return options.largest == (options.nan == NanOrder::High);
}

Bool Selection::beats(Score entry, Float bar) const {
  return nanIsBest() ? !(merit(entry) <= bar) : merit(entry) > bar;
}

Bool Selection::reaches(Score entry, Float bar) const {
  return nanIsBest() ? !(merit(entry) < bar) : merit(entry) >= bar;
}

UInt Selection::key(Score entry) const {
  UInt ascending = dsl::key(entry.score, options.nan);
  return options.largest ? ~ascending : ascending;
}

Scores Selection::best(Scores set, Int n, Here here) const {
  return dsl::best(
      set, {n, here}, [&](Score e) { return key(e); }, options.ties);
}

//===----------------------------------------------------------------------===//
// The results
//===----------------------------------------------------------------------===//

void Selection::accept(Scores winners, Here here) const {
  out.append(winners, here);
}

void Selection::finish(Scores winners, Here here) const {
  accept(winners, here);
  if (options.kthScore) {
    // A key forgets the sign of a zero, so the score is read again.
    UInt worst = maximum(winners.map(
        [&](Score e) { return rank(key(e), e.index, options.ties); }));
    UInt place = resize(options.ties == Ties::Low ? worst : ~worst, 32);
    Int index = asInt(place & ((1U << kIndexBits) - 1));
    Bool full = count(window.entries) >= k;
    kth.write(0, scores.at(row(), select(full, index, -1), worstScore()));
  }
}

void Selection::note(SelectPath path) const {
  if (options.reports)
    trace.note(static_cast<int32_t>(path));
}

bool topk_compile_select(const SelectOptions &select,
                         const CompileOptions &options, topk::Binary &binary,
                         std::string &error) {
  try {
    binary = compile({"topk_select", [&] { selectRow(Selection(select)); }},
                     options);
    return true;
  } catch (const std::exception &exception) {
    error = exception.what();
    return false;
  }
}
