#include "Thresholds.h"

#include "topk/Support/Schedule.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::ir;

constexpr int kBinBits = 10;
static_assert(kMaxBins == 1 << kBinBits);

Thresholds ir::estimateLower(const SetExpr &set, const Order &order, Expr n) {
  Emitter &e = set.getEmitter();
  auto op = EstimateOp::create(
      e, set.map([&](Entry entry) { return order.merit(entry); }), n);
  return {.lower = e(op.getThreshold()),
          .low = e(op.getLow()),
          .high = e(op.getHigh())};
}

//===----------------------------------------------------------------------===//
// Grades
//===----------------------------------------------------------------------===//

/// A *grade* is a plain merit as an unsigned integer, lower for a better entry.
static Expr toGrade(Expr merit) { return flipBits(merit.bits()); }

static Expr toMerit(Expr grade) {
  return flipBits(grade).bitcast(grade.getEmitter().getF32Type());
}

/// The least shift that takes every number up to `most` to a bin.
static Expr getShiftFor(Expr most) { return bitWidth(most >> kBinBits); }

//===----------------------------------------------------------------------===//
// Brackets
//===----------------------------------------------------------------------===//

namespace {
/// Entries from all over a set, each with its grade as its score.
class Sample {
public:
  Sample(const SetExpr &set, const Order &order, ArrayRef<Expr> ns)
      : e(set.getEmitter()), span(getSpan(set)), size(chooseSize(ns)),
        grades(draw(set, order)) {}

  /// The places in the sample's order between which the set's n-th best entry
  /// nearly always falls. Either may lie outside the sample.
  std::pair<Expr, Expr> getLikelyPlaces(Expr n) const;

  Emitter &e;
  Expr span, size;
  SetExpr grades;

private:
  /// Neighbours share a sector of memory, so they cost one read between them.
  static constexpr int kRun = 4;
  static constexpr int kMostDraws = 1 << 20;

  static Expr getSpan(const SetExpr &set) {
    auto [begin, end] = set.bounds();
    return end - begin;
  }
  Expr chooseSize(ArrayRef<Expr> ns) const;
  SetExpr draw(const SetExpr &set, const Order &order) const;
};

/// Equal bins over a range of grades. Those outside it go to the end bins.
struct Zoom {
  Zoom(Expr first, Expr last)
      : first(first), shift(getShiftFor(max(last, first) - first)) {}

  Expr operator()(Entry grade) const {
    return min((max(grade.score, first) - first) >> shift, kMaxBins - 1);
  }
  /// The grade at which a bin starts, or the highest grade if that is past it.
  Expr startOf(Expr bin) const {
    return min(first.resize(64) + (bin.resize(64) << shift.resize(64)),
               UINT32_MAX)
        .resize(32);
  }

  Expr first, shift;
};
} // namespace

/// The grade of an entry that the set's filters drop. No plain merit has it.
constexpr int64_t kNoEntry = -1;

/// A long row gets more draws, so that its brackets still fit their buffers.
Expr Sample::chooseSize(ArrayRef<Expr> ns) const {
  ScheduleAttr schedule = e.getSchedule();
  int64_t perRound = int64_t{kBracketDrawsPerThread} * schedule.getThreads();
  // The blocks of a grid share the draws, so they can afford many.
  constexpr int kColumnsPerDrawInGrid = 64, kLeastColumnsPerDraw = 16;
  double capacity = std::max(schedule.getCapacity(), 1);
  Expr wanted = min(span / kColumnsPerDrawInGrid, kMostDraws);
  if (schedule.getCpu()) {
    // A CPU's buffers have room to spare. Its time for the draws and that for
    // the bracket's entries balance at about span^(2/3) draws.
    perRound = int64_t{kBracketDrawsPerThread} * kSimdLanes;
    wanted = min(e.i32(1) << (bitWidth(span) * 2 / 3), kMostDraws);
  } else if (schedule.getGrid()) {
    // The longest rows need more, if the widest bracket, a median's, is to fit
    // the buffers of a whole GPU.
    constexpr int kBlocks = 128, kMostForWholeGpu = 1 << 24;
    Expr root = toFloat(span) * e.f32(kBracketWidth / 2 / (capacity * kBlocks));
    wanted = max(wanted, min(toInteger(min(root * root, kMostForWholeGpu)),
                             span / kLeastColumnsPerDraw));
  } else {
    // With d draws, a bracket holds about span * (w * sqrt(n / span / d) + x /
    // d) entries, where w is its width and x its extra places.
    Expr n = e.i32(0);
    for (Expr own : ns)
      n = max(n, min(own, span / 4));
    double ratio = kBracketWidth / capacity;
    Expr draws = toFloat(span) * fma(toFloat(n), e.f32(ratio * ratio),
                                     e.f32(2 * kBracketExtraPlaces / capacity));
    wanted = min(toInteger(min(draws, kMostDraws)) + perRound,
                 min(span / kLeastColumnsPerDraw, kMostDraws));
  }
  return max(wanted / perRound, 1) * perRound;
}

SetExpr Sample::draw(const SetExpr &set, const Order &order) const {
  Expr begin = set.bounds().first;
  auto gradeAt = [&](Entry draw) {
    Expr run =
        placeOfDraw(draw.index / kRun, size / kRun, (span + (kRun - 1)) / kRun);
    Expr offset = run * kRun + (draw.index & (kRun - 1));
    auto [kept, entry] = set.at(begin + offset);
    return select(kept & (offset < span), toGrade(order.plainMerit(entry)),
                  kNoEntry);
  };
  SetExpr drawn = SetExpr::range(size).map(gradeAt);
  // A CPU has room to keep them, and no other threads to hide its reads behind.
  return e.getSchedule().getCpu() ? drawn.compact(kMostDraws) : drawn;
}

std::pair<Expr, Expr> Sample::getLikelyPlaces(Expr n) const {
  Expr share = toFloat(min(n, span)) * reciprocal(toFloat(max(span, 1)));
  Expr mean = share * toFloat(size), variance = mean * (share.like(1) - share);
  // The added places cover the long tail of a small mean.
  Expr margin = fma(estimateRoot(variance), e.f32(kBracketDeviations), 6);
  return {toInteger(mean - margin), toInteger(mean + margin)};
}

/// Sorting the sample would be slow, so two histograms stand in: one of all of
/// it, and for each n a finer one of the bins that hold its likely places.
static SmallVector<Thresholds>
sampleBrackets(const SetExpr &set, const Order &order, ArrayRef<Expr> ns) {
  Emitter &e = set.getEmitter();
  Thresholds range = estimateLower(set, order, e.i32(0));
  Sample sample(set, order, ns);
  Zoom coarse(toGrade(range.high), toGrade(range.low));
  // The range comes from a few draws, so the wanted places may lie above it.
  Expr top = sample.grades.reduce(Combiner::UMin);
  SumsExpr coarseSums = sample.grades.sums(kMaxBins, coarse);

  // Each step below is taken for every n before the next, so that its sweeps
  // of the sample are neighbours, and become one.
  struct Search {
    Expr early, late;
    Zoom fine;
    SumsExpr sums;
    Expr lower;
  };
  SmallVector<Search> searches;
  for (Expr n : ns) {
    auto [early, late] = sample.getLikelyPlaces(n);
    Expr earlyBin = coarseSums.search(signedMax(early, 1)).bin;
    Expr first = select(earlyBin == 0, top, coarse.startOf(earlyBin));
    Expr last = coarse.startOf(coarseSums.search(late).bin + 1);
    Zoom fine(first, last);
    searches.push_back({early, late, fine, sample.grades.sums(kMaxBins, fine)});
  }
  // A scan between two histograms would keep them apart.
  for (Search &search : searches)
    search.sums.value.getDefiningOp()->moveBefore(e.getBlock(),
                                                  e.getInsertionPoint());
  Exprs lateBins = llvm::map_to_vector<4>(searches, [](const Search &search) {
    return search.sums.search(search.late).bin;
  });
  // The lower threshold is a merit that was drawn, and not a bin's edge, since
  // only its exact merit finds a plateau. It is the bin's worst, since a
  // plateau of zeros or masks may share its bin with a few better merits.
  for (auto [search, bin] : llvm::zip(searches, lateBins)) {
    search.lower =
        sample.grades
            .filter([&](Entry grade) { return search.fine(grade) <= bin; })
            .reduce(Combiner::UMax);
  }

  SmallVector<Thresholds> brackets;
  for (const Search &search : searches) {
    Expr lower =
        select((search.lower != kNoEntry) & (search.late <= sample.size),
               toMerit(search.lower), e.f32(-INFINITY));
    Expr bin = search.sums.search(signedMax(search.early, 1)).bin;
    Expr edge = toMerit(search.fine.startOf(bin));
    // Where the edge is NaN, `max` gives the lower threshold.
    Expr upper =
        select(signedLess(search.early, 1), e.f32(INFINITY), max(edge, lower));
    Expr high = min(upper, toMerit(top));
    high = select(high < e.f32(INFINITY), high, range.high);
    brackets.push_back({lower, upper, max(lower, range.low), high});
  }
  return brackets;
}

SmallVector<Thresholds> ir::estimateBrackets(const SetExpr &set,
                                             const Order &order,
                                             ArrayRef<Expr> ns) {
  if (ns.size() > 1)
    return sampleBrackets(set, order, ns);
  // If the buffer can hold several times n entries, an upper threshold saves
  // less time than it takes to find. But on a long row a guess is too coarse,
  // unless all the buffers of a grid share what beats it.
  Emitter &e = set.getEmitter();
  ScheduleAttr schedule = e.getSchedule();
  constexpr int kMostSamplesAbove = 32;
  auto [begin, end] = set.bounds();
  Expr isFine = schedule.getGrid()
                    ? e.boolean(true)
                    : (end - begin) / schedule.getThreads() <=
                          schedule.getCapacity() / kMostSamplesAbove;
  constexpr int kLeastColumnsPerEntryOnCpu = 64;
  if (schedule.getCpu())
    isFine = ns[0] <= (end - begin) / kLeastColumnsPerEntryOnCpu;
  Exprs bracket = e.choose(
      isFine & (ns[0] <= schedule.getCapacity() / 4),
      [&]() -> Exprs {
        Thresholds guess = estimateLower(set, order, ns[0]);
        return {guess.lower, e.f32(INFINITY), guess.low, guess.high};
      },
      [&]() -> Exprs {
        auto [lower, upper, low, high] = sampleBrackets(set, order, ns).front();
        return {lower, upper, low, high};
      },
      schedule.getCpu() ? Likely::Both : Likely::Neither);
  return {{bracket[0], bracket[1], bracket[2], bracket[3]}};
}
