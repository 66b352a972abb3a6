#include "KernelPlanner.h"

#include "ProgramFamily.h"

#include <bit>

using namespace topk;

/// Past these, a larger buffer costs more in occupancy than it saves.
constexpr int kMostCapacity = 16384;
constexpr int kMostSortCapacity = 8192;

static bool hasK(const Signature &signature) {
  return shapesOf(signature).most.k > 1;
}

/// Stands for k where no extent has that name: what the program fixes, or the
/// width of an output that is a list, or else a usual top-k for sampling.
static int32_t guessK(const Signature &signature) {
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
static Shape asSelection(const Signature &signature, Shape shape) {
  shape.columns = std::min(shape.columns, shapesOf(signature).most.columns);
  shape.k = hasK(signature) ? shape.k : guessK(signature);
  // A median has the widest bracket.
  if (signature.selectsAnySize && !signature.estimates)
    shape.k = std::max(shape.columns / 2, 1);
  return shape;
}

/// Rounds up to a power of 4, from 64. Finer steps would multiply the kernels.
static int coarseClass(int32_t entries) {
  int rounded = capacityClass(entries, 64, kMostSortCapacity);
  bool isPowerOf4 = std::countr_zero<unsigned>(rounded) % 2 == 0;
  return std::min(isPowerOf4 ? rounded : 2 * rounded, kMostSortCapacity);
}

static int chooseCapacity(const Choice &choice, const Signature &signature,
                          Shape shape) {
  constexpr int kLeast = 64, kLeastForAGuess = 256, kVectorBytes = 16;
  // All the rows that one schedule holds in registers then share a kernel.
  if (choice.registers) {
    int held = choice.threads * choice.loads * kVectorBytes /
               std::max(byteSize(firstMatrix(signature).type), 2);
    shape.columns = std::max(shape.columns, held);
    shape.k = std::max(shape.k, coarseClass(shape.k));
  }
  if (signature.selectsAnySize && !signature.estimates)
    return bracketCapacity(choice, shape, kMostCapacity);
  if (!signature.estimates)
    return capacityClass(shape.columns, kLeast,
                         kMostCapacity /
                             (choice.residentBlocks * choice.rowsPerBlock));
  if (choice.method == SelectMethod::Guess)
    return guessCapacity(choice, shape, 4096, kMostCapacity);
  return guessCapacity(choice, shape,
                       capacityClass(shape.columns, kLeast, kLeastForAGuess),
                       kMostCapacity);
}

/// A sink holds no more than its output is wide.
static int chooseSortCapacity(const Signature &signature, const Shape &shape) {
  constexpr int32_t kUnknownWidth = 1024;
  int32_t widest = 0;
  for (const Parameter &parameter : signature.parameters) {
    if (parameter.role != Parameter::Role::Output)
      continue;
    int32_t width = std::min(kUnknownWidth, shape.columns);
    if (const auto *fixed = std::get_if<int32_t>(&parameter.columns))
      width = *fixed;
    else if (parameter.columns == Extent(kExtentOfK))
      width = shape.k;
    widest = std::max(widest, width);
  }
  return coarseClass(widest);
}

Plan topk::completeKernelPlan(const Choice &choice, const Signature &signature,
                              const Shape &shape, const DeviceLimits &limits) {
  Plan plan = fitChoice(choice, limits);
  Shape problem = asSelection(signature, shape);
  if (prefersBracket(choice, problem) && signature.estimates)
    plan.schedule.method = SelectMethod::Bracket;
  plan.schedule.capacity = plan.schedule.method == SelectMethod::Bracket
                               ? bracketCapacity(choice, problem, kMostCapacity)
                               : chooseCapacity(choice, signature, problem);
  plan.schedule.sortCapacity = chooseSortCapacity(signature, problem);
  return plan;
}

/// The table is for `select`. Other programs do more with each entry, or read
/// the row several times, so they gain more from idle multiprocessors.
static void spreadOut(Choice &choice, const Signature &signature,
                      const Shape &shape, const DeviceLimits &limits) {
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
}

static Plan planClass(const Signature &signature, const Shape &most,
                      const DeviceLimits &limits) {
  Shape problem = asSelection(signature, most);
  Choice choice = findChoice(firstMatrix(signature).type, problem, limits);
  if (signature.onlySelects)
    return completePlan(
        choice,
        {.scoreType = firstMatrix(signature).type, .order = Order::Value},
        problem, limits);
  spreadOut(choice, signature, problem, limits);
  // A program may need more registers than `select` does. This leaves it 64.
  choice.residentBlocks = std::clamp(
      1024 / (choice.threads * choice.rowsPerBlock), 1, choice.residentBlocks);
  return completeKernelPlan(choice, signature, most, limits);
}

Plan topk::planKernel(const Signature &signature, const Shape &shape,
                      const DeviceLimits &limits) {
  return planClass(signature, largestInClass(shape, limits), limits);
}

std::vector<PlannedRange> topk::planKernelRange(const Signature &signature,
                                                const ShapeRange &shapes,
                                                const DeviceLimits &limits) {
  return planClasses(shapes, limits, [&](const Shape &most) {
    return planClass(signature, most, limits);
  });
}
