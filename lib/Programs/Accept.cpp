// Cuts a chain of verified drafts after the first that was not accepted.

#include "Arguments.h"
#include "Library.h"

using namespace topk;
using namespace topk::dsl;

void programs::accept(const Options &options) {
  Layout chain{.columns = "drafts + 1"};
  Matrix<Int> tokens("tokens", options.indexType("tokens"), chain);
  Matrix<Int> drafts("draft_tokens", options.indexType("draft_tokens"),
                     {.columns = "drafts"});
  Matrix<Int> counts("accepted", ElementType::I32, {.columns = 1});
  Set<Int> all = tokens.load(row()).entries;
  Set<Int> stops = all.filter([&](Entry<Int> e) {
    return e.score < 0 || e.score != drafts.at(row(), e.index, -1);
  });
  // The last token has no draft, so a chain always stops.
  Int accepted = minimum(stops.map([](Entry<Int> e) { return e.index; }));
  counts.write(0, accepted);
  tokens.store(all.map(
      [&](Entry<Int> e) { return select(e.index <= accepted, e.score, -1); }));
}
