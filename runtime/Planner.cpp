#include "Planner.h"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace topk;

using enum SelectMethod;

/// What a kernel needs beside its two large buffers: histograms, the buffer for
/// a boundary bin, and counters.
constexpr int kSmallBufferBytes = 32 * 1024;

int topk::capacityClass(int64_t entries, int least, int most) {
  auto rounded = std::bit_ceil<uint64_t>(std::max<int64_t>(entries, least));
  return static_cast<int>(std::min<uint64_t>(rounded, std::max(most, 0)));
}

int topk::guessCapacity(const Choice &choice, const Shape &shape, int least,
                        int most) {
  // The samples that beat the guess follow a Poisson law, so their spread adds
  // most where they are few.
  double perSample = static_cast<double>(shape.columns) / choice.threads;
  double likely = shape.k + 8 * std::sqrt(shape.k * perSample) + 14 * perSample;
  return capacityClass(
      std::min<int64_t>(shape.columns, static_cast<int64_t>(likely)), least,
      most);
}

int topk::bracketCapacity(const Choice &choice, const Shape &shape, int most) {
  // The compiler draws 8 entries for each thread, and brackets 4.5 of the
  // sample's standard deviations either way. The bracket's own size varies too.
  double draws = 8 * choice.threads;
  double share =
      std::min(static_cast<double>(shape.k) / std::max(shape.columns, 1), 0.5);
  double likely = (11 * std::sqrt(draws * share * (1 - share)) + 24) / draws;
  return capacityClass(static_cast<int64_t>(likely * shape.columns), 4096,
                       most);
}

/// The size that a row's largest compacted set rarely exceeds.
static int chooseCapacity(const Choice &choice, const Shape &shape, int most) {
  if (choice.method == Rank)
    return std::min(most, choice.threads == 32 ? 64 : 128);
  if (choice.method == Histogram)
    return std::min(most, std::max(choice.threads, 256));
  if (choice.method == Bracket)
    return bracketCapacity(choice, shape, most);
  return guessCapacity(choice, shape, 4096, most);
}

bool topk::prefersBracket(const Choice &choice, const Shape &shape) {
  // A bracket's sample and second comparison cost time, which only a far
  // smaller buffer repays.
  constexpr int kAny = 1 << 30, kLargeBuffer = 16384;
  int forGuess = guessCapacity(choice, shape, 1, kAny);
  return choice.method == Guess && shape.k > kLargeBuffer / 4 &&
         forGuess >= kLargeBuffer &&
         forGuess > bracketCapacity(choice, shape, kAny);
}

Plan topk::fitChoice(const Choice &choice, const DeviceLimits &limits) {
  Plan plan{.clusterSize = std::min(choice.clusterSize, limits.maxClusterSize)};
  Schedule &schedule = plan.schedule;
  schedule = {.threads = choice.threads,
              .loads = choice.loads,
              .residentBlocks = choice.residentBlocks,
              .cluster = plan.clusterSize > 1,
              .rowsPerBlock = choice.rowsPerBlock,
              .registers = choice.registers != 0,
              .method = choice.method};

  // A GPU with less shared memory than 160 KB also has fewer threads to offer.
  int mostThreads = limits.target.sharedBytes < 160 * 1024 ? 1536 : 2048;
  schedule.residentBlocks =
      std::clamp(mostThreads / (schedule.threads * schedule.rowsPerBlock), 1,
                 std::min(schedule.residentBlocks, 16));
  return plan;
}

Plan topk::completePlan(const Choice &choice, const SelectOptions &options,
                        const Shape &shape, const DeviceLimits &limits) {
  Plan plan = fitChoice(choice, limits);
  Schedule &schedule = plan.schedule;
  // An entry is its score, in whole words, and its index.
  int entryBytes = std::max(byteSize(options.scoreType), 4) + 4;
  // Sorting also takes a rank, a slot and a count for each entry.
  int sortBytes = entryBytes + (byteSize(options.scoreType) == 8 ? 24 : 16);
  int room =
      (limits.target.sharedBytes - kSmallBufferBytes) / schedule.rowsPerBlock;
  schedule.sortCapacity =
      options.order == Order::Any
          ? 0
          : capacityClass(shape.k, 64,
                          static_cast<int>(std::bit_floor<unsigned>(
                              std::max(room, 0) / sortBytes)));
  // The sort's arrays take the candidates' place, but rarely fill its gaps.
  int entries = room / entryBytes - schedule.sortCapacity * 5 / 4;
  schedule.capacity = chooseCapacity(choice, shape, entries);
  if (prefersBracket(choice, shape)) {
    schedule.method = Bracket;
    schedule.capacity = bracketCapacity(choice, shape, entries);
  }
  return plan;
}
