#include "Teams.h"

#include "Capacities.h"

#include <bit>

using namespace topk;
using enum SelectMethod;

constexpr int kWarpSize = 32;

//===----------------------------------------------------------------------===//
// Short rows
//===----------------------------------------------------------------------===//

/// Whether networks beat the table's methods. Their time grows with the row and
/// with k, but has almost no fixed part. Both extents are powers of two.
static bool suitsNetworks(const Signature &signature, int32_t rows, int columns,
                          int k) {
  constexpr int kMostK = 128, kManyRows = 2048;
  const Parameter &scores = firstMatrix(signature);
  if (k > kMostK)
    return false;
  if (!signature.onlySelects)
    return columns <= (selectsOnlyAnySize(signature) ? 64 : 32) &&
           rows > kManyRows;
  // A rank fits one word only if the score has 16 bits or fewer.
  if (byteSize(scores.type) <= 2)
    return columns <= 128 || (columns <= 256 && k > 8) ||
           (columns <= 512 && k == 32);
  return columns <= 64 || (columns <= 128 && (k <= 8 || signature.sorts ||
                                              rows <= kManyRows / 2));
}

/// The threads of a block of networks. If its memory did not fit, the compiler
/// would shorten the lists, and each row would then be read once for each
/// result.
static int chooseBlockSize(const Signature &signature, int perLane,
                           const DeviceLimits &limits) {
  // Other programs may need more shared memory for each of a block's rows.
  if (!signature.onlySelects)
    return 64;
  constexpr int kMostQueued = 16, kTagBytes = 4, kSortBytes = 36;
  int rankBytes = byteSize(firstMatrix(signature).type) <= 4 ? 8 : 16;
  int perThread = perLane * (kTagBytes + (signature.sorts ? kSortBytes : 0));
  if (firstMatrix(signature).strided)
    perThread += (perLane + kMostQueued) * rankBytes;
  return std::clamp<int>(
      std::bit_floor<unsigned>(limits.target.sharedBytes / perThread), 32, 256);
}

/// Rows that run down the columns of memory coalesce only if they share a warp.
/// Each therefore gets from 4 to 16 lanes: as few as fill the GPU and hold its
/// list.
static std::optional<Choice> chooseForStridedRows(const Signature &signature,
                                                  const Shape &shape,
                                                  const DeviceLimits &limits) {
  constexpr int kLeastLanes = 4, kMostLanes = 16, kMostK = 256,
                kMostPerLane = 8;
  int k = capacityClass(std::min(shape.k, shape.columns), 1, kNoLimit);
  // A short score shares a word with its column, which must then fit 16 bits.
  int32_t mostColumns =
      byteSize(firstMatrix(signature).type) <= 2 ? UINT16_MAX : INT32_MAX;
  if (k > kMostK || shape.rows <= limits.multiprocessors * 4 ||
      shape.columns <= 64 || shape.columns > mostColumns)
    return std::nullopt;
  int64_t enoughThreads = int64_t{limits.multiprocessors} * 256;
  int lanes = std::clamp(k / kMostPerLane, kLeastLanes, kMostLanes);
  while (lanes < kMostLanes && int64_t{shape.rows} * lanes < enoughThreads)
    lanes *= 2;
  int blockSize = chooseBlockSize(signature, std::max(k / lanes, 1), limits);
  return Choice{Network, lanes, 4, 2, blockSize / lanes, 0, 1};
}

/// For a program whose sets fit the registers of a warp.
static std::optional<Choice> chooseForFixedSets(const Signature &signature,
                                                const Shape &shape,
                                                const DeviceLimits &limits) {
  constexpr int kMostRounds = 16, kBlockSize = 128;
  int entries = signature.fixedEntries;
  if (entries == 0 || entries > kLongestRun * kWarpSize ||
      signature.fixedK > kMostRounds)
    return std::nullopt;

  // A whole warp finishes a row soonest, but repeats in every lane what does
  // not depend on an entry. For many of the shortest rows, that is most of the
  // work.
  constexpr int kShortest = 128, kLeastLanes = 4, kEnoughWarps = 16;
  bool hasManyRows = shape.rows > limits.multiprocessors * kEnoughWarps;
  if (hasManyRows && entries <= kShortest) {
    int lanes = capacityClass(std::max(signature.fixedK, entries / 16),
                              kLeastLanes, kWarpSize);
    return Choice{Network, lanes, 4, 1, kBlockSize / lanes, 0, 1};
  }
  // More warps hide more of the rounds' latency, if their runs leave room.
  constexpr int kMostForManyBlocks = 12 * kWarpSize, kManyBlocks = 12;
  int blocks = hasManyRows && entries <= kMostForManyBlocks ? kManyBlocks : 1;
  return Choice{Network, kWarpSize, 4, blocks, kBlockSize / kWarpSize, 0, 1};
}

std::optional<Choice> topk::choosePartOfWarp(const Signature &signature,
                                             const Shape &shape,
                                             const DeviceLimits &limits) {
  if (std::optional<Choice> choice =
          chooseForFixedSets(signature, shape, limits))
    return choice;
  int columns = capacityClass(shape.columns, 4, kNoLimit),
      k = capacityClass(shape.k, 1, kNoLimit);
  if (signature.onlySelects && firstMatrix(signature).strided)
    if (std::optional<Choice> choice =
            chooseForStridedRows(signature, shape, limits))
      return choice;
  if (!suitsNetworks(signature, shape.rows, columns, k))
    return std::nullopt;
  k = std::min(k, columns);

  // Few lanes do least work. But they must be enough to coalesce their reads of
  // the row and their writes of the list.
  int lanes = std::max({1, std::min(columns / 16, std::max(columns / 32, 4)),
                        k / (columns <= 64 ? 4 : 8)});
  // With few rows, more lanes use threads that would be idle.
  int64_t enoughThreads = int64_t{limits.multiprocessors} * 1024;
  int leastPerLane = k <= 2 || columns <= 8 ? 8 : 4;
  while (lanes < kWarpSize && columns / lanes > leastPerLane &&
         int64_t{shape.rows} * lanes * 2 <= enoughThreads)
    lanes *= 2;

  bool hasWideRanks = byteSize(firstMatrix(signature).type) > 2;
  int perLane = std::min(columns / lanes,
                         k >= 8 && columns <= 64 && hasWideRanks ? 8 : 16);
  // A row that ends early in its last batch wastes less with shorter batches.
  if (shape.columns <= columns / 4 * 3 && perLane * lanes * 2 >= columns &&
      lanes > 1)
    perLane /= 2;
  int loads = std::clamp(std::max(perLane, k / lanes) / 4, 1, 4);
  int blockSize = chooseBlockSize(signature, std::max(k / lanes, 1), limits);
  return Choice{Network, lanes, loads, 1, blockSize / lanes, 0, 1};
}

//===----------------------------------------------------------------------===//
// Many rows of middling length
//===----------------------------------------------------------------------===//

std::optional<Choice> topk::chooseSmallTeam(const Signature &signature,
                                            const Shape &shape,
                                            const DeviceLimits &limits) {
  const Parameter &scores = firstMatrix(signature);
  int bytes = byteSize(scores.type);
  if (shape.rows <= limits.multiprocessors * 8)
    return std::nullopt;
  int64_t vectors = int64_t{shape.columns} * std::max(bytes, 2) / 16;
  constexpr int kWarpsPerBlock = 4;

  // Most of a short row's work is fixed, and each warp of a team repeats it.
  constexpr int32_t kMostColumns = 2560, kMostSorted = 256;
  std::optional<Choice> oneWarp;
  int loads = bytes >= 4 && vectors > 64 ? 4 : 2;
  if (shape.columns <= kMostColumns &&
      (!signature.sorts || shape.k <= kMostSorted))
    oneWarp = {Histogram, kWarpSize, loads, 8, kWarpsPerBlock, 1, 1};
  if (selectsOnlyAnySize(signature))
    return oneWarp;
  if (!signature.onlySelects || scores.strided || bytes > 4)
    return std::nullopt;

  // The threads' maxima give a close threshold while there are a few threads
  // for each of the k. A thread takes up to 12 vectors, and those past its
  // fourth twice.
  int threads =
      capacityClass(std::max<int64_t>(vectors / 12, shape.k > 16 ? 64 : 0),
                    kWarpSize, kNoLimit);
  if (shape.k <= 16 && threads == kWarpSize)
    return Choice{Rank,
                  threads,
                  capacityClass((vectors + threads - 1) / threads, 1, 4),
                  10,
                  kWarpsPerBlock,
                  1,
                  1};
  if (shape.k <= 32 && threads <= 256 && shape.columns >= 1024)
    return Choice{Rank, threads, 4, 1280 / threads, 1, 1, 1};
  return oneWarp;
}

//===----------------------------------------------------------------------===//
// Long rows
//===----------------------------------------------------------------------===//

int topk::countBlocksPerRow(int most, const Shape &shape,
                            const DeviceLimits &limits) {
  return std::clamp(limits.multiprocessors / std::max(shape.rows, 1), 1, most);
}

int64_t topk::countGuessedByBlock(const Choice &choice, const Shape &shape,
                                  const DeviceLimits &limits) {
  return countGuessed(choice, shape) /
         countBlocksPerRow(choice.clusterSize, shape, limits);
}

std::optional<Choice> topk::chooseGrid(const Signature &signature,
                                       const Shape &shape,
                                       const DeviceLimits &limits,
                                       bool hasLongSort) {
  if (shape.rows > limits.multiprocessors / 2)
    return std::nullopt;
  // A grid's barriers take some microseconds more than a cluster's. It repays
  // that on rows that it reads much sooner, or whose candidates are too many
  // for the one block that a cluster leaves them to.
  constexpr int64_t kMiB = 1 << 20, kBytesPerBlock = 16384;
  constexpr int kMostK = 4096, kLeastColumns = 32768;
  int64_t bytes =
      int64_t{shape.columns} * byteSize(firstMatrix(signature).type);
  bool isLong =
      bytes >
      (signature.onlySelects && limits.maxClusterSize > 1 ? 2 * kMiB : kMiB);
  bool hasLargeK =
      signature.estimates && shape.k > kMostK && shape.columns > kLeastColumns;
  if (!isLong && !hasLargeK && !hasLongSort)
    return std::nullopt;

  Choice choice{Guess,
                1024,
                2,
                1,
                1,
                0,
                capacityClass(bytes / kBytesPerBlock, 2, kMaxGridTeam),
                /*grid=*/1};
  int blocks = countBlocksPerRow(choice.clusterSize, shape, limits);
  // A bracket costs about as much as an overflow, so it is chosen only if
  // independent scores would overflow too.
  if (countGuessedIfIndependent(choice, shape) / blocks >
      kMostSelectionCapacity) {
    // A bracket appends as it reads, which is cheaper within a cluster.
    if (blocks <= 2 && !hasLongSort && limits.maxClusterSize > 1)
      return std::nullopt;
    choice.method = Bracket;
  }
  return choice;
}
