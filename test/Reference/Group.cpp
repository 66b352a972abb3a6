// Lists the positions of a row's ids by expert.

#include "Reference/Programs.h"

#include <algorithm>
#include <map>

using namespace topk;
using namespace topk::reference;

Grouped reference::groupRow(std::span<const int64_t> ids,
                            const Grouping &grouping) {
  auto toExpert = [&](int64_t id) {
    return id >= 0 && id < grouping.experts ? static_cast<int32_t>(id) : -1;
  };
  auto mapped = [&](int32_t expert) {
    return expert < 0 || grouping.expertMap.empty()
               ? expert
               : toExpert(grouping.expertMap[expert]);
  };
  auto count = static_cast<int32_t>(ids.size());
  Grouped result;
  std::map<int32_t, std::vector<int32_t>> lists;
  for (int32_t position = 0; position < count; ++position) {
    int32_t expert = toExpert(ids[position]);
    if (!grouping.mapsLabels)
      expert = mapped(expert);
    bool isListed = expert >= 0 || grouping.listsStrays;
    if (isListed)
      lists[expert].push_back(position);
    result.listed.push_back(isListed ? position : -1);
  }

  for (int32_t expert = -1; expert < grouping.experts; ++expert) {
    std::vector<int32_t> &list = lists[expert];
    while (list.size() % grouping.blockSize != 0)
      list.push_back(count);
    result.positions.insert(result.positions.end(), list.begin(), list.end());
    result.labels.resize(result.positions.size() / grouping.blockSize,
                         grouping.mapsLabels ? mapped(expert) : expert);
    result.starts.push_back(static_cast<int32_t>(result.positions.size()));
  }

  int32_t blocks =
      std::min({static_cast<int32_t>(result.labels.size()), grouping.blocks,
                grouping.slots / grouping.blockSize});
  result.total = blocks * grouping.blockSize;
  result.strayBlocks = std::min(result.starts[0] / grouping.blockSize, blocks);
  result.positions.resize(grouping.slots, count);
  result.labels.resize(grouping.blocks, -1);
  return result;
}
