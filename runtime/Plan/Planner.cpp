#include "Planner.h"

#include "Capacities.h"
#include "CpuPlans.h"
#include "Grouping.h"
#include "Teams.h"
#include "topk/Support/Formula.h"

#include <bit>

using namespace topk;
using enum SelectMethod;

/// Whether a bracket would need a far smaller buffer than a choice to guess.
static bool hasLargeK(const Choice &choice, const Shape &shape) {
  constexpr int kLargeBuffer = 16384;
  int forGuess = guessCapacity(choice, shape, 1, kNoLimit);
  return choice.method == Guess && shape.k > kLargeBuffer / 4 &&
         forGuess >= kLargeBuffer &&
         forGuess > bracketCapacity(choice, shape, kNoLimit);
}

//===----------------------------------------------------------------------===//
// Plans
//===----------------------------------------------------------------------===//

namespace {
/// Plans one program on one device.
class Planner {
public:
  Planner(const Signature &signature, const DeviceLimits &limits,
          Workspace workspace)
      : signature(signature), limits(limits),
        hasWorkspace(workspace == Workspace::Yes),
        possible(shapesOf(signature)), scoreType(firstMatrix(signature).type) {}

  /// `shape` is the largest of its class.
  Plan plan(const Shape &shape) const;
  Plan complete(const Choice &choice, const Shape &shape) const;

private:
  int32_t guessK() const;
  Shape asSelection(Shape shape) const;
  void spreadOut(Choice &choice, const Shape &shape) const;
  int chooseCapacity(const Choice &choice, Shape shape) const;
  bool hasRoomForGuess(const Choice &choice, const Shape &shape) const;
  Choice chooseForLargeK(Choice choice, const Shape &shape) const;
  bool hasLongSort(const Shape &shape) const;
  int chooseSortCapacity(const Choice &choice, const Shape &shape) const;
  void makeRoomToSort(Choice &choice, const Shape &shape) const;

  const Signature &signature;
  const DeviceLimits &limits;
  bool hasWorkspace;
  ShapeRange possible;
  ElementType scoreType;
};
} // namespace

/// Stands for k where no extent has that name: what the program fixes, or the
/// width of an output that is a list, or else a usual top-k for sampling.
int32_t Planner::guessK() const {
  constexpr int32_t kTypical = 50;
  if (signature.fixedK != 0)
    return signature.fixedK;
  for (const Parameter &parameter : signature.parameters) {
    const auto *width = std::get_if<int32_t>(&parameter.columns);
    if (parameter.role == Parameter::Role::Output && width && *width > 1 &&
        parameter.name != "trace")
      return *width;
  }
  return kTypical;
}

/// The shape as the tuning table and the guess see it.
Shape Planner::asSelection(Shape shape) const {
  shape.columns = std::min(shape.columns, possible.most.columns);
  if (possible.most.k == 0)
    shape.k = guessK();
  // A median has the widest bracket.
  if (selectsOnlyAnySize(signature))
    shape.k = std::max(shape.columns / 2, 1);
  return shape;
}

/// The size that a row's largest compacted set rarely exceeds.
int Planner::chooseCapacity(const Choice &choice, Shape shape) const {
  constexpr int kLeast = 64, kLeastForAGuess = 256, kVectorBytes = 16;
  int most = signature.onlySelects ? kMostSelectionCapacity : kMostCapacity;
  if (choice.method == Network)
    return capacityClass(countKeptByNetwork(signature, shape), 1,
                         kMostCapacity);
  if (choice.grid)
    return choice.method == Guess &&
                   countGuessedByBlock(choice, shape, limits) > kMostCapacity
               ? kMostSelectionCapacity
               : kMostCapacity;
  if (choice.method == Bracket)
    return bracketCapacity(choice, shape, most);
  if (signature.onlySelects && choice.method == Rank)
    return 128;
  if (choice.method == Histogram &&
      (signature.onlySelects ||
       (selectsOnlyAnySize(signature) && choice.rowsPerBlock > 1)))
    return std::max(choice.threads, 256);

  // All the rows that one schedule holds in registers then share a kernel.
  if (choice.registers) {
    int held = choice.threads * choice.loads * kVectorBytes /
               std::max(byteSize(scoreType), 2);
    shape.columns = std::max(shape.columns, held);
    shape.k = std::max(shape.k, coarseClass(shape.k));
  }
  if (selectsOnlyAnySize(signature))
    return bracketCapacity(choice, shape, most);
  if (!signature.estimates)
    return capacityClass(shape.columns, kLeast,
                         most / (choice.residentBlocks * choice.rowsPerBlock));
  int least = choice.method == Guess
                  ? 4096
                  : capacityClass(shape.columns, kLeast, kLeastForAGuess);
  return guessCapacity(choice, shape, least, most);
}

/// A sink holds no more than its output is wide.
int32_t topk::countSortedEntries(const Signature &signature,
                                 const Shape &shape) {
  constexpr int32_t kUnknownWidth = 1024;
  if (!signature.sorts)
    return 0;
  if (signature.onlySelects && shape.k != 0)
    return shape.k;
  int32_t widest = 0;
  for (const Parameter &parameter : signature.parameters) {
    if (parameter.role != Parameter::Role::Output)
      continue;
    int32_t width = std::min(kUnknownWidth, shape.columns);
    if (const auto *fixed = std::get_if<int32_t>(&parameter.columns))
      width = *fixed;
    else if (givesK(parameter.columns))
      width = shape.k;
    widest = std::max(widest, width);
  }
  return widest;
}

bool Planner::hasLongSort(const Shape &shape) const {
  // A list that turns out not to fit the chip is sorted very slowly, so only
  // those that leave room for the rest of the kernel are planned to stay there.
  // Another program's keys may be as wide as a 64-bit score's.
  constexpr int kRestBytes = 16384;
  int bytesPerEntry =
      signature.onlySelects && byteSize(scoreType) <= 4 ? 26 : 48;
  int room = (limits.target.sharedBytes - kRestBytes) / bytesPerEntry;
  int most = std::min<int>(std::bit_floor<unsigned>(std::max(room, 1)),
                           kMostSortCapacity);
  return hasWorkspace && countSortedEntries(signature, shape) > most;
}

int Planner::chooseSortCapacity(const Choice &choice,
                                const Shape &shape) const {
  int32_t entries = countSortedEntries(signature, shape);
  if (!signature.sorts)
    return 0;
  // A long sort takes its entries in runs. Shorter ones are quicker while each
  // block has only one.
  constexpr int kRun = 4096, kFewEntries = 1 << 18;
  if (hasLongSort(shape))
    return choice.grid && int64_t{entries} * shape.rows <= kFewEntries
               ? kRun / 2
               : kRun;
  if (choice.method == Network)
    return capacityClass(entries, 1, kMostSortCapacity);
  return signature.onlySelects ? capacityClass(entries, 64, kMostSortCapacity)
                               : coarseClass(entries);
}

/// The table was timed without sorts. A large one leaves room for few blocks on
/// a multiprocessor, which must then be large.
void Planner::makeRoomToSort(Choice &choice, const Shape &shape) const {
  constexpr int kEntriesPerThread = 8, kMostThreads = 1024;
  int entries =
      capacityClass(countSortedEntries(signature, shape), 1, kMostSortCapacity);
  if (entries <= kMostThreads)
    return;
  bool hasMultiprocessorToItself =
      choice.clusterSize == 1 && shape.rows <= limits.multiprocessors;
  choice.threads = std::max(choice.threads, hasMultiprocessorToItself
                                                ? kMostThreads
                                                : entries / kEntriesPerThread);
  choice.residentBlocks =
      std::min(choice.residentBlocks, kMostThreads / choice.threads);
  choice.rowsPerBlock = 1;
}

/// Whether a block that has the chip to itself can hold what beats a guess.
bool Planner::hasRoomForGuess(const Choice &choice, const Shape &shape) const {
  constexpr int kEntryBytes = 8, kRestBytes = 32768;
  int64_t room = (limits.target.sharedBytes - kRestBytes) / kEntryBytes;
  // A sort on the chip keeps its entries and its counters there meanwhile.
  if (!hasLongSort(shape))
    room -= chooseSortCapacity(choice, shape) * 4 / 3;
  return signature.onlySelects && byteSize(scoreType) <= 4 &&
         std::max(countGuessed(choice, shape),
                  countGuessedIfIndependent(choice, shape)) <= room;
}

/// A bracket's pass does several times the work of a guess's, so it is the last
/// resort. Its sample is a long chain of latencies; with many rows, two blocks
/// on a multiprocessor overlap theirs. A row that is short enough is sooner
/// read twice, the second time from the cache.
Choice Planner::chooseForLargeK(Choice choice, const Shape &shape) const {
  constexpr int32_t kMostReadTwice = 49152, kMostForTwoBlocks = 131072;
  bool hasManyRows = !signature.sorts && shape.rows > limits.multiprocessors;
  if (hasManyRows && shape.columns <= kMostReadTwice)
    return {Histogram, 512, 4, 2, 1, 0, 1};
  if (Choice alone{Guess, 1024, 4, 1, 1, 0, 1};
      choice.clusterSize == 1 && hasRoomForGuess(alone, shape))
    return alone;
  if (hasManyRows && shape.columns <= kMostForTwoBlocks)
    return {Bracket, 512, 2, 2, 1, 0, 1};
  choice.method = Bracket;
  return choice;
}

Plan Planner::complete(const Choice &wanted, const Shape &shape) const {
  Shape problem = asSelection(shape);
  Choice choice = wanted;
  if (signature.estimates && !choice.grid && hasLargeK(choice, problem))
    choice = chooseForLargeK(choice, problem);
  // A GPU with less shared memory than 160 KB also has fewer threads and blocks
  // to offer.
  bool isSmall = limits.target.sharedBytes < 160 * 1024;
  int mostBlocks =
      std::min((isSmall ? 1536 : 2048) / (choice.threads * choice.rowsPerBlock),
               isSmall ? 16 : 32);
  int clusterSize = std::min(
      choice.clusterSize, choice.grid ? kMaxGridTeam : limits.maxClusterSize);
  return {{.threads = choice.threads,
           .loads = choice.loads,
           .capacity = chooseCapacity(choice, problem),
           .sortCapacity = chooseSortCapacity(choice, problem),
           .residentBlocks = std::clamp(mostBlocks, 1, choice.residentBlocks),
           .cluster = clusterSize > 1 && !choice.grid,
           .rowsPerBlock = choice.rowsPerBlock,
           .registers = choice.registers != 0,
           .method = choice.method,
           .grid = choice.grid != 0,
           .longSorts = hasLongSort(problem)},
          clusterSize};
}

/// The table is for programs that only select. Others do more with each entry,
/// or read the row several times, so they gain more from idle multiprocessors.
void Planner::spreadOut(Choice &choice, const Shape &shape) const {
  constexpr int32_t kLongRow = 65536, kMostThreads = 256, kMostBlocks = 8;
  if (choice.registers && !signature.estimates &&
      shape.rows <= limits.multiprocessors) {
    int wanted = capacityClass(shape.columns, choice.threads, kMostThreads);
    if (wanted > choice.threads)
      choice = {choice.method, wanted, choice.loads, 1, 1, 1, 1};
  }
  if (choice.clusterSize == 1 && shape.columns >= kLongRow &&
      shape.rows <= limits.multiprocessors / 2 && limits.maxClusterSize > 1) {
    choice.clusterSize = 2;
    if (signature.estimates)
      choice = {choice.method, 512, choice.loads, 1, 1, 0, 2};
  }
  // A histogram of the whole row evaluates the program's views twice, and a row
  // this long leaves them no registers.
  constexpr int32_t kMostHeldColumns = 8192;
  if (choice.method == Histogram && choice.clusterSize == 1 &&
      shape.columns > kMostHeldColumns) {
    bool isKSmall = signature.estimates && shape.k <= shape.columns / 4;
    int blocks = shape.rows > limits.multiprocessors ? 2 : 1;
    choice = {isKSmall ? Guess : Histogram, 1024 / blocks, 4, blocks, 1, 0, 1};
  }
  // Clusters come from groups of multiprocessors, whose sizes vary, so a launch
  // that asks for nearly all of them runs in two waves.
  if (signature.estimates && choice.clusterSize > 1 &&
      shape.columns >= kLongRow) {
    int fitting = limits.multiprocessors * 3 / 4 / std::max(shape.rows, 1);
    choice.clusterSize =
        std::max(choice.clusterSize, std::min(fitting, kMostBlocks));
    // A block that has a multiprocessor to itself can load a batch ahead.
    if (choice.clusterSize <= std::max(fitting, 2))
      choice.residentBlocks = 1;
  }
  // Every block of a cluster reads all the others' histograms.
  if (!signature.estimates)
    choice.clusterSize = std::min(choice.clusterSize, kMostBlocks);
  // They may also need more registers. These threads get 64 each, or 128.
  int together = signature.needsRegisters && !choice.registers ? 512 : 1024;
  choice.threads = std::min(choice.threads, together);
  choice.residentBlocks =
      std::clamp(together / (choice.threads * choice.rowsPerBlock), 1,
                 choice.residentBlocks);
}

Plan Planner::plan(const Shape &shape) const {
  if (limits.target.isCpu())
    return planForCpu(signature, asSelection(shape), limits);
  if (signature.groupBins != 0)
    return planGrouping(signature, shape, limits,
                        hasWorkspace ? Workspace::Yes : Workspace::No);
  Shape problem = asSelection(shape);
  std::optional<Choice> choice = choosePartOfWarp(signature, problem, limits);
  if (!choice)
    choice = chooseSmallTeam(signature, problem, limits);
  if (!choice && hasWorkspace)
    choice = chooseGrid(signature, problem, limits, hasLongSort(problem));
  if (!choice) {
    choice = findChoice(scoreType, problem, limits);
    makeRoomToSort(*choice, problem);
    if (!signature.onlySelects)
      spreadOut(*choice, problem);
  }
  return complete(*choice, shape);
}

Plan topk::completePlan(const Choice &choice, const Signature &signature,
                        const Shape &shape, const DeviceLimits &limits,
                        Workspace workspace) {
  return Planner(signature, limits, workspace).complete(choice, shape);
}

std::vector<PlannedRange> topk::planKernelRange(const Signature &signature,
                                                const ShapeRange &shapes,
                                                const DeviceLimits &limits,
                                                Workspace workspace) {
  return planClasses(
      shapes, limits,
      std::bind_front(&Planner::plan, Planner(signature, limits, workspace)));
}

Plan topk::planKernel(const Signature &signature, const Shape &shape,
                      const DeviceLimits &limits, Workspace workspace) {
  return planKernelRange(signature, {shape, shape}, limits, workspace)
      .front()
      .plan;
}
