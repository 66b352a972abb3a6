// Lists a batch's choices of experts by expert, in whole blocks for each.

#include "Arguments.h"
#include "Library.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

/// Its index is a position in the ids, and its score an expert or -1.
using Pick = Entry<Int>;

void programs::group(const Options &options) {
  // The strays may take one of the language's bins.
  constexpr int kMostExperts = 4095, kMostBlockSize = 65536;
  int experts = options.integer("experts", 1, kMostExperts);
  int blockSize = options.integer("block_size", 1, kMostBlockSize, 1);
  int strays = options.choice("strays", {"dropped", "listed", "counted"});
  int firstBin = strays == 0 ? 0 : 1;
  bool countsStrays = strays == 2, mapsLabels = options.flag("map_labels");
  if (mapsLabels && !options.has("expert_map"))
    options.refuse("map_labels", "needs expert_map");

  Matrix<Int> ids("ids", options.indexType("ids"), {.columns = "n"});
  std::optional<Matrix<Int>> map;
  if (options.has("expert_map"))
    map.emplace("expert_map", options.indexType("expert_map"),
                Layout{1, experts});
  Matrix<Int> positions("positions", ElementType::I32);
  Matrix<Int> labels("labels", ElementType::I32);
  Matrix<Int> total("total", ElementType::I32,
                    {.columns = countsStrays ? 2 : 1});
  OptionalTrace trace(options);

  auto toExpert = [&](Int id) {
    return select(id >= 0 && id < experts, int32(id), -1);
  };
  auto mapped = [&](Int expert) { return toExpert(map->at(0, expert, -1)); };
  Set<Int> picks = ids.load(row()).entries.map([&](Pick e) {
    return map && !mapsLabels ? mapped(toExpert(e.score)) : toExpert(e.score);
  });
  auto [size, starts] = writeGroups(
      picks, firstBin + experts, [&](Pick e) { return firstBin + e.score; },
      blockSize, {{positions, [](Pick e) { return e.index; }, ids.columns()}},
      {{labels, [&](Pick e) { return mapsLabels ? mapped(e.score) : e.score; },
        -1}});

  // Whoever trusts the total then stays inside outputs that were too short.
  Int room = min(positions.columns() / blockSize, labels.columns());
  total.write(0, min(size, room * blockSize));
  if (countsStrays)
    total.write(1, min(starts.at(1) / blockSize, room));
  if (options.flag("starts"))
    Matrix<Int>("starts", ElementType::I32, {.columns = experts + 1})
        .store(range(experts + 1).map([&](Pick e) {
          return starts.at(firstBin + e.index);
        }));
  if (options.flag("listed"))
    Matrix<Int>("listed", ElementType::I32, {.columns = "n"})
        .store(picks.map([&](Pick e) {
          return select(firstBin + e.score >= 0, e.index, -1);
        }));
}
