// The definitions of the programs other than select, for one row each. Like the
// selection's oracle, they are stable sorts and loops.

#ifndef TOPK_TEST_REFERENCE_PROGRAMS_H
#define TOPK_TEST_REFERENCE_PROGRAMS_H

#include "topk/Reference/Oracle.h"

#include <span>

namespace topk::reference {

enum class Scoring { Softmax, Sigmoid, SqrtSoftplus };

struct Routing {
  int32_t groups = 1, keptGroups = 1, k = 1;
  Scoring scoring = Scoring::Softmax;
  bool renormalize = false;
  /// Empty, or one for each expert.
  std::vector<float> bias;
  bool biasOnLogits = false;
  float scale = 1, softCap = 0;
  std::optional<float> epsilon;
  int32_t sharedExperts = 0;
  float sharedWeight = 1;
};

struct RoutedExpert {
  int32_t id;
  float weight;
};

/// Best first, and then the shared ones.
std::vector<RoutedExpert> routeRow(std::span<const float> logits,
                                   const Routing &routing);

/// Of the options, only the scores' type and the orderings count. The result
/// has no padding, and under Order::Any is ordered by index.
std::vector<Entry> mergeRow(const SelectOptions &options,
                            std::span<const Entry> pairs, int32_t k);

struct BlockSelection {
  ElementType scoreType = ElementType::F32;
  Order order = Order::Any;
  int32_t blockSize = 1, k = 1, first = 0, recent = 0;
  int64_t start = 0;
  std::optional<int64_t> length;
};

/// Gives each block's number and maximum, ordered as `mergeRow` does.
std::vector<Entry> selectBlocksOfRow(std::span<const Bits> scores,
                                     const BlockSelection &selection);

struct Grouping {
  int32_t experts = 1, blockSize = 1;
  bool listsStrays = false;
  /// Empty, or one for each expert.
  std::vector<int64_t> expertMap;
  bool mapsLabels = false;
  /// The columns of the positions, and of the labels.
  int32_t slots = 0, blocks = 0;
};

struct Grouped {
  std::vector<int32_t> positions, labels, starts, listed;
  int32_t total = 0, strayBlocks = 0;
};

Grouped groupRow(std::span<const int64_t> ids, const Grouping &grouping);

} // namespace topk::reference

#endif // TOPK_TEST_REFERENCE_PROGRAMS_H
