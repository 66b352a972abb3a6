// Block-sparse selection: a row's first blocks of tokens, its most recent ones,
// and those of the rest that have the highest maxima.

#include "Arguments.h"
#include "Library.h"
#include "ScoreMatrix.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

/// Its score is the key of the block's maximum.
using Block = Entry<UInt>;

void programs::selectBlocks(const Options &options) {
  ElementType type = options.type("scores");
  ScoreType meaning(type);
  int size = options.integer("block_size", 1, 1 << 24);
  ScoreMatrix scores("scores", type, scoresLayout(options));
  Int start = integerParameter(options, "starts");
  Int length = integerParameter(options, "lengths");
  Int first = argument<Int>("first", ElementType::I32);
  Int recent = argument<Int>("recent", ElementType::I32);
  Matrix<Int> indices("indices", options.indexType("indices"),
                      {.columns = "k"});
  std::vector<Sink<UInt>::Output> outputs{
      {indices, [](Block e) { return e.index; }, -1}};
  if (options.flag("values"))
    outputs.push_back(
        ScoreMatrix("values", type, {.columns = "k"})
            .asOutput<UInt>([&](Block e) { return meaning.fromKey(e.score); },
                            meaning.extreme(/*lowest=*/true)));
  OptionalTrace trace(options);

  auto [tokens, begin, end] = scores.load(
      row(), start,
      options.has("lengths") ? saturatingEnd(start, length) : int64(INT64_MAX));
  Set<UInt> blocks =
      segments(tokens.map([&](Entry<Float> e) {
        return meaning.toKey(e.score, NanOrder::High);
      }),
               begin, end, size, 0, [](UInt a, UInt b) { return max(a, b); });
  Int n = asInt((asUInt(end - begin) + (size - 1)) / size);
  Int k = min(indices.columns(), n);
  first = min(max(first, 0), k);
  recent = min(max(recent, 0), k - first);

  auto keyOf = [](Block e) { return ~e.score; };
  Sink<UInt> out(blocks, outputs);
  if (readOrder(options) == Order::Index)
    out.sortBy([](Block e) { return asUInt(e.index); });
  if (readOrder(options) == Order::Value)
    out.sortBy(keyOf);
  trace.note(1);
  out.append(blocks.slice(0, first));
  out.append(blocks.slice(n - recent, n));
  out.append(best(blocks.slice(first, n - recent), k - first - recent, keyOf));
}
