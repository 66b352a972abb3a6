#include "Planner.h"

#include "topk/Support/Formula.h"

#include <bit>
#include <cmath>

using namespace topk;
using enum SelectMethod;

//===----------------------------------------------------------------------===//
// Capacities
//===----------------------------------------------------------------------===//

/// Past these, a larger buffer costs more in occupancy than it saves.
constexpr int kMostCapacity = 16384;
constexpr int kMostSortCapacity = 8192;
/// A program that only selects gets the limit that tuning.csv was timed with.
constexpr int kMostSelectionCapacity = 24960;

/// Rounds up to a power of two, so that few kernels serve all shapes.
static int capacityClass(int64_t entries, int least, int most) {
  auto rounded = std::bit_ceil<uint64_t>(std::max<int64_t>(entries, least));
  return static_cast<int>(std::min<uint64_t>(rounded, most));
}

/// Rounds up to a power of 4, from 64. Finer steps would multiply the kernels.
static int coarseClass(int32_t entries) {
  int rounded = capacityClass(entries, 64, kMostSortCapacity);
  bool isPowerOf4 = std::countr_zero<unsigned>(rounded) % 2 == 0;
  return std::min(isPowerOf4 ? rounded : 2 * rounded, kMostSortCapacity);
}

/// The class of the number of entries that beat a guess in nearly every row.
static int guessCapacity(const Choice &choice, const Shape &shape, int least,
                         int most) {
  // The samples that beat the guess follow a Poisson law, so their spread adds
  // most where they are few.
  double perSample = static_cast<double>(shape.columns) / choice.threads;
  double likely = shape.k + 8 * std::sqrt(shape.k * perSample) + 14 * perSample;
  return capacityClass(
      std::min<int64_t>(shape.columns, static_cast<int64_t>(likely)), least,
      most);
}

/// The class of the number of entries in a bracket around the k-th best.
static int bracketCapacity(const Choice &choice, const Shape &shape, int most) {
  double draws = kBracketDrawsPerThread * choice.threads;
  double share =
      std::min(static_cast<double>(shape.k) / std::max(shape.columns, 1), 0.5);
  double likely =
      (kBracketWidth * std::sqrt(draws * share * (1 - share)) + 24) / draws;
  return capacityClass(static_cast<int64_t>(likely * shape.columns), 4096,
                       most);
}

/// Whether a choice to guess should become a bracket, as k is large.
static bool prefersBracket(const Choice &choice, const Shape &shape) {
  // A bracket's sample and second comparison cost time, which only a far
  // smaller buffer repays.
  constexpr int kAny = 1 << 30, kLargeBuffer = 16384;
  int forGuess = guessCapacity(choice, shape, 1, kAny);
  return choice.method == Guess && shape.k > kLargeBuffer / 4 &&
         forGuess >= kLargeBuffer &&
         forGuess > bracketCapacity(choice, shape, kAny);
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
  int chooseSortCapacity(const Shape &shape) const;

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
  if (signature.selectsAnySize && !signature.estimates)
    shape.k = std::max(shape.columns / 2, 1);
  return shape;
}

/// The size that a row's largest compacted set rarely exceeds.
int Planner::chooseCapacity(const Choice &choice, Shape shape) const {
  constexpr int kLeast = 64, kLeastForAGuess = 256, kVectorBytes = 16;
  int most = signature.onlySelects ? kMostSelectionCapacity : kMostCapacity;
  if (choice.method == Network)
    return capacityClass(shape.k, 1, kMostCapacity);
  if (choice.grid)
    return kMostCapacity;
  if (choice.method == Bracket)
    return bracketCapacity(choice, shape, most);
  if (signature.onlySelects && choice.method == Rank)
    return choice.threads == 32 ? 64 : 128;
  if (signature.onlySelects && choice.method == Histogram)
    return std::max(choice.threads, 256);

  // All the rows that one schedule holds in registers then share a kernel.
  if (choice.registers) {
    int held = choice.threads * choice.loads * kVectorBytes /
               std::max(byteSize(scoreType), 2);
    shape.columns = std::max(shape.columns, held);
    shape.k = std::max(shape.k, coarseClass(shape.k));
  }
  if (signature.selectsAnySize && !signature.estimates)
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

int Planner::chooseSortCapacity(const Shape &shape) const {
  int32_t entries = countSortedEntries(signature, shape);
  if (!signature.sorts)
    return 0;
  return signature.onlySelects ? capacityClass(entries, 64, kMostSortCapacity)
                               : coarseClass(entries);
}

Plan Planner::complete(const Choice &wanted, const Shape &shape) const {
  Shape problem = asSelection(shape);
  Choice choice = wanted;
  if (signature.estimates && !choice.grid && prefersBracket(choice, problem))
    choice.method = Bracket;
  // A GPU with less shared memory than 160 KB also has fewer threads to offer.
  int mostThreads = limits.target.sharedBytes < 160 * 1024 ? 1536 : 2048;
  int mostBlocks = mostThreads / (choice.threads * choice.rowsPerBlock);
  int clusterSize = std::min(
      choice.clusterSize, choice.grid ? kMaxGridTeam : limits.maxClusterSize);
  bool longSorts = hasWorkspace &&
                   countSortedEntries(signature, problem) > kMostSortCapacity;
  return {{.threads = choice.threads,
           .loads = choice.loads,
           .capacity = chooseCapacity(choice, problem),
           .sortCapacity = choice.method == Network && signature.sorts
                               ? chooseCapacity(choice, problem)
                               : chooseSortCapacity(problem),
           .residentBlocks =
               std::clamp(mostBlocks, 1, std::min(choice.residentBlocks, 16)),
           .cluster = clusterSize > 1 && !choice.grid,
           .rowsPerBlock = choice.rowsPerBlock,
           .registers = choice.registers != 0,
           .method = choice.method,
           .grid = choice.grid != 0,
           .longSorts = longSorts},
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
      choice = {choice.method, 512, choice.loads, 2, 1, 0, 2};
  }
  // Every block of a cluster reads all the others' histograms.
  if (!signature.estimates)
    choice.clusterSize = std::min(choice.clusterSize, kMostBlocks);
  // They may also need more registers. This leaves a thread 64.
  choice.residentBlocks = std::clamp(
      1024 / (choice.threads * choice.rowsPerBlock), 1, choice.residentBlocks);
}

Plan Planner::plan(const Shape &shape) const {
  Shape problem = asSelection(shape);
  Choice choice = findChoice(scoreType, problem, limits);
  if (!signature.onlySelects)
    spreadOut(choice, problem);
  return complete(choice, shape);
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
