#include "topk/Dialect/Simt/Utils/LaneValues.h"

using namespace mlir;
using namespace topk;
using namespace topk::simt;

/// All ones if `value` has the bit, and else 0.
static Expr spreadBit(Expr value, size_t bit) {
  return value.like(0) - ((value >> static_cast<int64_t>(bit)) & 1);
}

LaneValues::LaneValues(const Thread &thread, Expr value, int64_t most)
    : thread(thread), value(value) {
  // Where lanes may have diverged, ptxas 13.0 fails on a long run of ballots
  // whose predicates are all known beforehand: it runs out of registers for
  // them. Each lane therefore passes its value through a shuffle between runs.
  constexpr size_t kMostInRun = 5;
  for (int64_t bit = 1; bit <= most; bit *= 2) {
    if (!zeros.empty() && zeros.size() % kMostInRun == 0)
      value = thread.exchange(value, /*distance=*/0);
    zeros.push_back(thread.ballot((value & bit) == 0));
  }
}

Expr LaneValues::findEqual() const {
  Expr all = value.like(-1) >> (32 - thread.lanes), equal = all;
  // A value is cut into digits that can number a lane. Each lane finds those
  // whose digit is its own number, and others ask it. What it needs of that
  // number can be computed once, outside any loop.
  size_t width = llvm::Log2_32(thread.lanes);
  for (size_t first = 0; width != 0 && first < zeros.size(); first += width) {
    Expr withDigit = all;
    for (size_t bit = first; bit < std::min(first + width, zeros.size()); ++bit)
      withDigit =
          withDigit & (zeros[bit] ^ spreadBit(thread.lane(), bit - first));
    Expr digit = (value >> static_cast<int64_t>(first)) & (thread.lanes - 1);
    equal = equal & thread.readLane(withDigit, digit);
  }
  return equal;
}

Expr LaneValues::findLower() const {
  // The highest bit that differs decides.
  Expr lower = value.like(0);
  for (auto [bit, lanes] : llvm::enumerate(zeros)) {
    Expr own = spreadBit(value, bit);
    lower = (lanes & own) | (lower & (lanes ^ own));
  }
  return lower;
}
