// The methods of `topk.estimate`. They work on keys of 32-bit floats.

#include "Probes.h"
#include "SampleRanks.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// Steps of 2^32 over the golden ratio spread evenly, and fit no period.
constexpr int64_t kGoldenStep = 0x9E3779B9;

/// The ranks are tabulated by size / n, read as a float: its exponent and the
/// first two bits of its fraction.
constexpr int kFractionBits = 2;
constexpr int kRatios = 20 << kFractionBits;

/// The keys of the infinities. NaN's is 0, which is how it is ignored.
constexpr int64_t kKeyOfMinusInfinity = 0x00800000;
constexpr int64_t kKeyOfInfinity = 0xFF800000;

namespace {
struct Ranks {
  Expr inWarp, amongWarps;
};
} // namespace

static Expr getRatioIndex(Emitter &e, Expr size, Expr n) {
  auto toFloat = [&](Expr x) {
    return e.emit<arith::SIToFPOp>(e.getF32Type(), Value(x));
  };
  Expr ratio = e.emit<arith::DivFOp>(Value(toFloat(size)),
                                     Value(toFloat(signedMax(n, 1))));
  Expr aboveOne = signedMax(ratio.bits() - ratio.like(1).bits(), 0);
  return min(aboveOne >> (23 - kFractionBits), kRatios - 1);
}

static Ranks lookUpRanks(Expr ratioIndex, int warps, int elements) {
  SmallVector<int32_t> table;
  for (int i = 0; i < kRatios; ++i) {
    double fraction = std::ldexp(i % (1 << kFractionBits), -kFractionBits);
    double ratio = std::ldexp(1 + fraction, i >> kFractionBits);
    SampleRanks ranks = chooseSampleRanks(1 / ratio, warps, elements);
    table.push_back(ranks.inWarp << 8 | ranks.amongWarps);
  }
  Expr packed = ratioIndex.getEmitter().emit<LookupOp>(ratioIndex, table);
  return {packed >> 8, packed & 0xFF};
}

/// The warp's `n`-th highest key, or 0 if `n` is 0.
static Expr nthHighest(Expr key, Expr n) {
  Emitter &e = key.getEmitter();
  return e.loopWhile(
      {e.i32(0), key, e.i32(0)},
      [&](const Exprs &state) { return state[2] < n; },
      [&](const Exprs &state) -> Exprs {
        Expr rest = state[1], taken = state[2];
        Expr highest = warp::reduce(Combiner::UMax, rest);
        return {highest, select(rest != highest, rest, 0),
                taken + popCount(warp::ballot(rest == highest))};
      })[0];
}

static Expr isFinite(Expr key) {
  return (key > kKeyOfMinusInfinity) & (key < kKeyOfInfinity);
}

namespace {
class Estimator {
public:
  Estimator(Emitter &e, ir::EstimateOp op)
      : e(e), team(e), span(e, op.getSource()),
        vectors(span.window.getMatrix(), e(span.window.getRow()), span.begin,
                span.end),
        n(signedMax(e(op.getN()), 0)), wantsThreshold(!op.getThreshold().use_empty()) {}

  Exprs run() {
    if (team.schedule().getHostileEstimates())
      return arbitrarily();
    Exprs keys = span.getHeld().empty() ? fromSample() : fromRegisters();
    keys[0] = max(keys[0], kKeyOfMinusInfinity);
    keys[1] = max(keys[1], keys[0]);
    for (Expr &key : keys)
      key = e.emit<ir::FromKeyOp>(e.getF32Type(), key);
    return keys;
  }

private:
  /// What one thread saw.
  struct Seen {
    Expr first, best;
  };

  Exprs fromSample();
  Exprs fromRegisters();
  Exprs arbitrarily();

  /// The keys of the first and the best score in the vectors at `columns`.
  Seen look(ArrayRef<Expr> words, ArrayRef<Expr> columns, Expr valid) {
    auto scoreOf = [&](int i) {
      int width = vectors.width();
      Viewed viewed =
          span.view(vectors.element(words, i), columns[i / width] + i % width);
      return select(viewed.kept, viewed.entry.score.toFloat32(),
                    e.i32(-1).bitcast(e.getF32Type()));
    };
    Expr first = scoreOf(0), best = first;
    for (int i = 1; i < vectors.width() * std::ssize(columns); ++i)
      best = e.emit<arith::MaxNumFOp>(Value(best), Value(scoreOf(i)));
    auto keyOf = [&](Expr score) {
      return select(valid, e.emit<ir::KeyOp>(score, ir::End::Low), 0);
    };
    return {keyOf(first), keyOf(best)};
  }

  /// The warp's lowest and highest finite key.
  static Exprs finiteRange(Seen seen) {
    Expr low = select(isFinite(seen.first), seen.first, seen.best);
    return {warp::reduce(Combiner::UMin, select(isFinite(low), low, -1)),
            warp::reduce(Combiner::UMax,
                         select(isFinite(seen.best), seen.best, 0))};
  }

  Emitter &e;
  Team team;
  Span span;
  Vectors vectors;
  Expr n;
  bool wantsThreshold;
};
} // namespace

/// Samples one vector for each thread, and makes two guesses, each rarely too
/// high. One ranks the vectors' maxima, and is the tighter when scores are
/// independent. The other ranks single elements, and is the tighter when
/// neighbours are alike.
Exprs Estimator::fromSample() {
  Expr any = vectors.count() != 0;
  auto sampledBy = [&](const Thread &thread) {
    return e(arith::MulUIExtendedOp::create(e, Value(thread.id * kGoldenStep),
                                            Value(vectors.count()))
                 .getHigh());
  };
  // The load has a step of its own, so that other loads can follow it at once.
  Exprs words = team.compute([&](const Thread &thread) {
    return e.choose(
        any, [&] { return vectors.load(sampledBy(thread)); },
        [&] { return vectors.blank(); });
  });

  SmallVector<Ranks, 2> ranks;
  if (wantsThreshold) {
    Expr ratioIndex = getRatioIndex(e, span.end - span.begin, n);
    ranks.push_back(lookUpRanks(ratioIndex, team.warps(), 1));
    if (vectors.width() > 1)
      ranks.push_back(lookUpRanks(ratioIndex, team.warps(), vectors.width()));
  }
  SmallVector<Array, 2> picks;
  for (size_t i = 0; i < ranks.size(); ++i)
    picks.push_back(Array::allocate(e, team.warps(), e.getI32Type()));

  Exprs ofWarp = team.compute([&](const Thread &thread) {
    Seen seen = look(words, vectors.firstColumn(sampledBy(thread)), any);
    Exprs results = finiteRange(seen);
    for (auto [key, rank, array] :
         llvm::zip(Exprs{seen.first, seen.best}, ranks, picks)) {
      Expr pick = results.emplace_back(nthHighest(key, rank.inWarp));
      e.when(thread.lane() == 0, [&] { array.store(thread.warp(), pick); });
    }
    return results;
  });

  // A pick is safe if enough picks are at least as high.
  Expr safePick = team.compute([&](const Thread &thread) -> Exprs {
    Expr safe = e.i32(0);
    for (auto [pick, rank, array] :
         llvm::zip(drop_begin(ofWarp, 2), ranks, picks)) {
      Expr asHigh = warp::ballot(team.perWarp(thread, array, 0) >= pick);
      safe = max(safe, select(popCount(asHigh) >= rank.amongWarps, pick, 0));
    }
    return {safe};
  })[0];
  return team.acrossWarps({Combiner::UMax, Combiner::UMin, Combiner::UMax},
                          {safePick, ofWarp[0], ofWarp[1]});
}

/// Each warp finds a score that its share of n + 1 threads reach, and the lowest
/// of those is never too high.
Exprs Estimator::fromRegisters() {
  Exprs held = e.wrap(span.getHeld());
  Exprs ofWarp = team.compute([&](const Thread &thread) -> Exprs {
    Exprs columns;
    for (int64_t i = 0; i < team.schedule().getLoads(); ++i)
      columns.push_back(vectors.firstColumn(
          min(thread.id + i * team.threads(), vectors.count() - 1)));
    Seen seen = look(vectors.batchOf(held), columns, thread.id < vectors.count());
    Expr share = n / team.warps() + 1;
    Expr pick = wantsThreshold
                    ? nthHighest(seen.best, select(share <= kWarpSize, share, 0))
                    : e.i32(0);
    Exprs range = finiteRange(seen);
    return {pick, range[0], range[1]};
  });
  return team.acrossWarps({Combiner::UMin, Combiner::UMin, Combiner::UMax},
                          ofWarp);
}

/// Scores of the row, special values and random bits, chosen by a hash.
Exprs Estimator::arbitrarily() {
  Expr size = span.end - span.begin;
  Expr hash = e.emit<ir::RowIndexOp>() + size * 31 + n * 1009;
  auto nextHash = [&] {
    hash = (hash + 1) * kGoldenStep;
    return hash = hash ^ (hash >> 15);
  };
  auto someScore = [&] {
    Expr offset = nextHash();
    return e.choose(
        size != 0,
        [&]() -> Exprs {
          Expr column = span.begin + (offset - offset / size * size);
          return {span.read(column).entry.score.toFloat32().bits()};
        },
        [&]() -> Exprs { return {offset}; })[0];
  };
  // NaN, the infinities, the zeros, the least and the greatest magnitudes.
  constexpr uint32_t kSpecial[] = {0x7FC00000, 0x7F800000, 0xFF800000, 0,
                                   0x80000000, 1,          0x7F7FFFFF, 0xFF7FFFFF};
  SmallVector<int32_t> specials(std::begin(kSpecial), std::end(kSpecial));

  Exprs results;
  for (int i = 0; i < 3; ++i) {
    Expr score = someScore();
    hash = hash ^ score;
    Expr kind = nextHash() >> 29;
    Expr special = e.emit<LookupOp>(nextHash() >> 29, specials);
    results.push_back(select(kind < 4, score, select(kind < 7, special, nextHash()))
                          .bitcast(e.getF32Type()));
  }
  return results;
}

Exprs simt::lowerEstimate(Emitter &e, ir::EstimateOp op) {
  return Estimator(e, op).run();
}
