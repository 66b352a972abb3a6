#include "SampleRanks.h"

#include <algorithm>
#include <cmath>

using namespace topk::simt;

constexpr int kMaxInWarp = 16;

/// Each place down a warp's ranking costs about as much as this many more
/// survivors.
constexpr double kCostPerPlace = 0.04;

/// The chance of at least `wins` in `trials`, each won with chance `p`.
static double atLeast(int wins, int trials, double p) {
  if (p >= 1)
    return 1;
  double term = std::pow(1 - p, trials);
  double fewer = 0;
  for (int i = 0; i < wins; ++i) {
    fewer += term;
    term *= p / (1 - p) * (trials - i) / (i + 1);
  }
  return std::max(1 - fewer, 0.0);
}

SampleRanks topk::simt::chooseSampleRanks(double share, int warps, int lanes,
                                          int elements, double missChance) {
  // The chance that the guess lies within the best `part` of the entries.
  auto within = [&](double part, SampleRanks ranks) {
    double ofSample = 1 - std::pow(1 - part, elements);
    return atLeast(ranks.amongWarps, warps,
                   atLeast(ranks.inWarp, lanes, ofSample));
  };
  // The share that survives in all but one row of a hundred.
  auto survivors = [&](SampleRanks ranks) {
    double low = share, high = 1;
    for (int i = 0; i < 10; ++i) {
      double middle = std::sqrt(low * high);
      (within(middle, ranks) < 0.99 ? low : high) = middle;
    }
    return high;
  };

  SampleRanks best;
  double leastCost = INFINITY;
  for (int inWarp = 1; inWarp <= std::min(kMaxInWarp, lanes); ++inWarp) {
    SampleRanks ranks{inWarp, 1};
    while (ranks.amongWarps <= warps && within(share, ranks) > missChance)
      ++ranks.amongWarps;
    if (ranks.amongWarps > warps)
      continue;
    double cost = survivors(ranks) * (1 + kCostPerPlace * inWarp);
    if (cost < leastCost) {
      leastCost = cost;
      best = ranks;
    }
    // A deeper pick could only lower the guess.
    if (ranks.amongWarps == 1)
      break;
  }
  return best;
}
