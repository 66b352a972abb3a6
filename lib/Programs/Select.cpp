// The exact top k of a row's window.

#include "Library.h"
#include "Selection.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

void programs::selectEntries(const Options &options) {
  Selection s(readSelectOptions(options));
  Scores all = s.window.entries;
  auto takeBest = [&] {
    s.write(best(all, s.k, [&](Score e) { return s.key(e); }, s.options.ties));
  };
  if (!s.options.kthScore && s.options.mask == Mask::None)
    return takeBest();
  // A short window must come in order of index, which `best` does by itself
  // only if its result is just appended.
  when(count(all) > s.k, takeBest, [&] {
    s.noteShortRow();
    s.write(all);
  });
}
