// Selects among pairs of a score and an index, and among a row's blocks, which
// are such pairs.

#include "Reference/Programs.h"

#include <algorithm>
#include <cmath>

using namespace topk;
using namespace topk::reference;

std::vector<Entry> reference::mergeRow(const SelectOptions &options,
                                       std::span<const Entry> pairs,
                                       int32_t k) {
  // In order of index, the pairs are a row like any other.
  std::vector<Entry> sorted(pairs.begin(), pairs.end());
  std::erase_if(sorted, [](const Entry &pair) { return pair.index < 0; });
  std::ranges::stable_sort(sorted, {}, &Entry::index);
  std::vector<Bits> scores(sorted.size());
  std::ranges::transform(sorted, scores.begin(), &Entry::score);

  SelectArguments arguments = {.scores = viewWords(scores, options.scoreType),
                               .indices = denseMatrix(nullptr, 1, k)};
  std::vector<Entry> selected = selectRow(options, arguments, 0).entries;
  for (Entry &entry : selected)
    entry = sorted[entry.index];
  return selected;
}

static Bits findMaximum(ElementType type, std::span<const Bits> scores) {
  Bits most = scores.front();
  for (Bits score : scores)
    if (std::isnan(exactScore(type, score)) ||
        exactScore(type, score) > exactScore(type, most))
      most = score;
  return exactScore(type, most) == 0 ? 0 : most;
}

std::vector<Entry>
reference::selectBlocksOfRow(std::span<const Bits> scores,
                             const BlockSelection &selection) {
  auto [type, order, size, k, first, recent, start, length] = selection;
  int64_t columns = std::ssize(scores);
  int64_t begin = std::clamp<int64_t>(start, 0, columns), end = columns;
  if (length)
    end = std::clamp<__int128>(__int128{start} + *length, begin, columns);
  int64_t blocks = (end - begin + size - 1) / size;
  first = std::clamp(first, 0, k);
  recent = std::clamp(recent, 0, k - first);

  std::vector<Entry> kept, rest;
  for (int64_t block = 0; block < blocks; ++block) {
    int64_t from = begin + block * size, to = std::min(from + size, end);
    (block < first || block >= blocks - recent ? kept : rest)
        .push_back({block, findMaximum(type, scores.subspan(from, to - from))});
  }
  for (const Entry &entry :
       mergeRow({.scoreType = type}, rest, k - first - recent))
    kept.push_back(entry);
  return mergeRow({.scoreType = type, .order = order}, kept, k);
}
