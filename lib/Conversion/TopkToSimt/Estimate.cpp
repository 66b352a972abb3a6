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

/// For each key, the warp's n-th highest, or 0 if n is 0. The keys share one
/// loop, whose time is all latency.
static Exprs nthHighest(const Exprs &keys, const Exprs &ns) {
  Emitter &e = keys.front().getEmitter();
  struct Search {
    Variable rest, taken, pick;
  };
  SmallVector<Search> searches;
  Expr rounds = e.i32(0);
  for (auto [key, n] : llvm::zip(keys, ns)) {
    searches.push_back({Variable(key), Variable(e.i32(0)), Variable(e.i32(0))});
    rounds = max(rounds, n);
  }
  e.loop(e.i32(0), rounds, 1, [&](Expr) {
    for (auto [search, n] : llvm::zip(searches, ns)) {
      Expr rest = search.rest.get(), taken = search.taken.get();
      Expr highest = warp::reduce(Combiner::UMax, rest);
      search.rest.set(select(rest != highest, rest, 0));
      search.pick.set(select(taken < n, highest, search.pick.get()));
      search.taken.set(taken + popCount(warp::ballot(rest == highest)));
    }
  });
  return llvm::map_to_vector<4>(
      searches, [](const Search &search) { return search.pick.get(); });
}

/// The warp's n-th highest distinct key, or 0. It is never above the n-th
/// highest, and costs half as much.
static Expr nthDistinct(Expr key, Expr n) {
  Emitter &e = key.getEmitter();
  Variable rest(key), pick(e.i32(0));
  e.loop(e.i32(0), n, 1, [&](Expr) {
    pick.set(warp::reduce(Combiner::UMax, rest.get()));
    rest.set(select(rest.get() != pick.get(), rest.get(), 0));
  });
  return pick.get();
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
        n(signedMax(e(op.getN()), 0)),
        wantsThreshold(!op.getThreshold().use_empty()) {}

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
  // No race needs this barrier. It keeps every warp's sample ahead of the loads
  // that follow, which are many more and not needed so soon.
  BarrierOp::create(e, Scope::Block);

  SmallVector<Array, 2> picks;
  for (size_t i = 0; i < ranks.size(); ++i)
    picks.push_back(Array::allocate(e, team.warps(), e.getI32Type()));

  Exprs ofWarp = team.compute([&](const Thread &thread) {
    Seen seen = look(words, vectors.firstColumn(sampledBy(thread)), any);
    Exprs results = finiteRange(seen);
    if (!wantsThreshold)
      return results;
    Exprs own = nthHighest(
        {seen.first, seen.best},
        llvm::map_to_vector<4>(ranks, [](Ranks rank) { return rank.inWarp; }));
    e.when(thread.lane() == 0, [&] {
      for (auto [pick, array] : llvm::zip(own, picks))
        array.store(thread.warp(), pick);
    });
    results.append(own);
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

/// Each warp finds a score that its share of n + 1 threads reach, and the
/// lowest of those is never too high.
Exprs Estimator::fromRegisters() {
  Exprs held = e.wrap(span.getHeld());
  Exprs ofWarp = team.compute([&](const Thread &thread) -> Exprs {
    // A vector that does not exist is replaced with the first.
    ArrayRef<Expr> batch = vectors.batchOf(held);
    int64_t loads = team.schedule().getLoads();
    size_t size = batch.size() / loads;
    Exprs words, columns;
    for (int64_t i = 0; i < (wantsThreshold ? loads : 1); ++i) {
      Expr vector = thread.id + i * team.threads();
      Expr exists = i == 0 ? e.boolean(true) : vector < vectors.count();
      columns.push_back(vectors.firstColumn(select(exists, vector, thread.id)));
      for (size_t word = 0; word < size; ++word)
        words.push_back(select(exists, batch[i * size + word], batch[word]));
    }
    Seen seen = look(words, columns, thread.id < vectors.count());
    // Warps that the row does not fill have no say, unless it fills none.
    Expr warps = min(max(vectors.count() / kWarpSize, 1), team.warps());
    Expr share = n / warps + 1;
    Expr pick =
        wantsThreshold
            ? nthDistinct(seen.best, select(share <= kWarpSize, share, 0))
            : e.i32(0);
    Exprs range = finiteRange(seen);
    return {wantsThreshold ? select(thread.warp() < warps, pick, -1) : pick,
            range[0], range[1]};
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
  constexpr uint32_t kSpecial[] = {0x7FC00000, 0x7F800000, 0xFF800000,
                                   0,          0x80000000, 1,
                                   0x7F7FFFFF, 0xFF7FFFFF};
  SmallVector<int32_t> specials(std::begin(kSpecial), std::end(kSpecial));

  Exprs results;
  for (int i = 0; i < 3; ++i) {
    Expr score = someScore();
    hash = hash ^ score;
    Expr kind = nextHash() >> 29;
    Expr special = e.emit<LookupOp>(nextHash() >> 29, specials);
    results.push_back(
        select(kind < 4, score, select(kind < 7, special, nextHash()))
            .bitcast(e.getF32Type()));
  }
  return results;
}

Exprs simt::lowerEstimate(Emitter &e, ir::EstimateOp op) {
  return Estimator(e, op).run();
}
