// The methods of `topk.estimate`. They work on keys of 32-bit floats.

#include "CpuEstimate.h"
#include "Lowerings.h"
#include "SampleRanks.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <cmath>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

/// The ranks are tabulated by size / n, read as a float: its exponent and the
/// first two bits of its fraction.
constexpr int kFractionBits = 2;
constexpr int kRatios = 20 << kFractionBits;

namespace {
struct Ranks {
  Expr inWarp, amongWarps;
};
} // namespace

static Expr getRatioIndex(Emitter &e, Expr size, Expr n) {
  auto toFloat = [&](Expr x) {
    return e.emit<arith::SIToFPOp>(e.getF32Type(), Value(x));
  };
  Expr ratio = toFloat(size) * reciprocal(toFloat(signedMax(n, 1)));
  Expr aboveOne = signedMax(ratio.bits() - ratio.like(1).bits(), 0);
  return min(aboveOne >> (23 - kFractionBits), kRatios - 1);
}

/// The tolerated chance that too few entries beat the guess. A launch takes as
/// long as its slowest row, so only one of few rows can afford a bolder guess.
constexpr double kMissChance = 1e-5, kMissChanceOfFewRows = 1e-3;
constexpr int kFewRows = 4;

static Ranks lookUpRanks(Expr ratioIndex, Expr rows, TeamSize team,
                         int elements) {
  SmallVector<int32_t> table;
  for (double missChance : {kMissChance, kMissChanceOfFewRows})
    for (int i = 0; i < kRatios; ++i) {
      double fraction = std::ldexp(i % (1 << kFractionBits), -kFractionBits);
      double ratio = std::ldexp(1 + fraction, i >> kFractionBits);
      SampleRanks ranks = chooseSampleRanks(1 / ratio, team.warps(),
                                            team.lanes(), elements, missChance);
      table.push_back(ranks.inWarp << 8 | ranks.amongWarps);
    }
  Expr packed = rows.getEmitter().emit<LookupOp>(
      select(rows <= kFewRows, ratioIndex + kRatios, ratioIndex), table);
  return {packed >> 8, packed & 0xFF};
}

/// For each key, the warp's n-th highest by all but the low bits, which give
/// its lane instead; or 0 if n is 0. No n is above the number of lanes. The
/// keys share one loop, whose time is mostly latency. It takes `step` places at
/// a time, which must divide the highest n.
static Exprs nthHighest(const Thread &thread, const Exprs &keys,
                        const Exprs &ns, int step = 1) {
  Emitter &e = thread.id.getEmitter();
  SmallVector<Variable> picks;
  Expr rounds = ns.front();
  for (Expr n : ns) {
    picks.emplace_back(e.i32(0));
    rounds = max(rounds, n);
  }
  auto descend = [&](Expr round) {
    for (auto [key, n, pick] : llvm::zip(keys, ns, picks)) {
      // The difference wraps, so it is greatest for the next key down.
      Expr distinct = (key & -thread.lanes) | thread.lane();
      Expr gap = thread.warpReduce(Combiner::UMax, distinct - pick.get());
      pick.set(pick.get() + (ns.size() == 1 ? gap : select(round < n, gap, 0)));
    }
  };
  if (std::optional<int64_t> known = getConstantIntValue(Value(rounds)))
    for (int64_t round = 0; round < *known; ++round)
      descend(e.i32(round));
  else
    e.loop(e.i32(0), rounds, step, [&](Expr round) {
      for (int i = 0; i < step; ++i)
        descend(round + i);
    });
  return llvm::map_to_vector<4>(
      picks, [](const Variable &pick) { return pick.get(); });
}

/// Where a sample's load can go: ahead of the scalars and the views that lead
/// up to the estimate, so that computing them overlaps it.
static Operation *findEarliestLoad(ir::EstimateOp op) {
  auto mayFollow = [](Operation *earlier) {
    return isa<ir::MapOp, ir::FilterOp>(earlier) ||
           (isPure(earlier) && earlier->getNumRegions() == 0 &&
            llvm::all_of(earlier->getResultTypes(),
                         [](Type type) { return type.isIntOrFloat(); }));
  };
  Operation *start = op;
  while (start->getPrevNode() && mayFollow(start->getPrevNode()))
    start = start->getPrevNode();
  return start;
}

namespace {
class Estimator {
public:
  Estimator(Emitter &e, ir::EstimateOp op)
      : e(e), op(op), team(e), span(e, op.getSource()),
        wantsThreshold(!op.getThreshold().use_empty()) {
    if (span.window)
      vectors.emplace(span.window.getMatrix(), e(span.window.getRow()),
                      span.begin, span.end);
  }

  Exprs run() {
    // For a range alone, a sample from all over the row is cheaper than a look
    // at every register, and truer than one at the first few.
    bool isHeld = wantsThreshold && !span.getHeld().empty();
    bool isHostile = team.schedule().getHostileEstimates();
    Exprs sample = span.window && !team.isCpu() && !isHeld && !isHostile
                       ? loadSample()
                       : Exprs();
    e.setInsertionPoint(op);
    n = signedMax(e(op.getN()), 0);
    if (isHostile)
      return arbitrarily();
    Exprs keys = team.isCpu()   ? estimateOnCpu(span, n, wantsThreshold)
                 : !span.window ? fromComputed()
                 : isHeld       ? fromRegisters()
                                : fromSample(sample);
    keys[0] = max(keys[0], kKeyOfMinusInfinity);
    keys[1] = max(keys[1], keys[0]);
    for (Expr &key : keys)
      key = e.emit<ir::FromKeyOp>(e.getF32Type(), key);
    return keys;
  }

private:
  /// What one thread saw.
  struct Seen {
    Expr single, best;
  };

  Expr sampledBy(const Thread &thread) const {
    return placeOfDraw(thread.id, e.i32(team.threads()), vectors->count());
  }
  Exprs loadSample();
  Exprs fromSample(const Exprs &words);
  Exprs fromRegisters();
  Exprs fromComputed();
  Exprs fromThreads(llvm::function_ref<Seen(const Thread &)> see);
  Exprs arbitrarily();

  /// A vector that the thread may have loaded.
  struct Loaded {
    ArrayRef<Expr> words;
    Expr number, exists;
  };

  /// The keys of the first vector's element `single`, and of the best score. If
  /// the first vector does not exist, none does.
  Seen look(ArrayRef<Loaded> loaded, Expr single) {
    Expr nan = e.i32(-1).bitcast(e.getF32Type());
    auto scoreOf = [&](const Loaded &vector, int i) {
      Viewed viewed = span.view(vectors->element(vector.words, i),
                                vectors->firstColumn(vector.number) + i);
      return select(viewed.kept, viewed.entry.score.toFloat32(), nan);
    };
    auto higher = [&](Expr a, Expr b) {
      return e.emit<arith::MaxNumFOp>(Value(a), Value(b));
    };
    auto bestOf = [&](const Loaded &vector) {
      Expr best = scoreOf(vector, 0);
      for (int i = 1; i < vectors->width(); ++i)
        best = higher(best, scoreOf(vector, i));
      return best;
    };
    Expr best = bestOf(loaded[0]);
    for (const Loaded &vector : loaded.drop_front())
      best = select(vector.exists, higher(best, bestOf(vector)), best);
    auto keyOf = [&](Expr score) {
      return select(loaded[0].exists, e.emit<ir::KeyOp>(score, ir::End::Low),
                    0);
    };
    Exprs scores;
    for (int i = 0; i < vectors->width(); ++i)
      scores.push_back(scoreOf(loaded[0], i));
    return {keyOf(pick(scores, single)), keyOf(best)};
  }

  /// The warp's lowest and highest finite key.
  static Exprs finiteRange(const Thread &thread, Seen seen) {
    Expr low = select(isFinite(seen.single), seen.single, seen.best);
    return {thread.warpReduce(Combiner::UMin, select(isFinite(low), low, -1)),
            thread.warpReduce(Combiner::UMax,
                              select(isFinite(seen.best), seen.best, 0))};
  }

  Emitter &e;
  ir::EstimateOp op;
  Team team;
  Span span;
  /// Only a window has them.
  std::optional<Vectors> vectors;
  Expr n;
  bool wantsThreshold;
};
} // namespace

/// One vector for each thread. The load has a step of its own, so that other
/// loads can follow it at once.
Exprs Estimator::loadSample() {
  Exprs words = team.compute([&](const Thread &thread) {
    return e.choose(
        vectors->count() != 0, [&] { return vectors->load(sampledBy(thread)); },
        [&] { return vectors->blank(); });
  });
  // No race needs this barrier. It keeps every warp's sample ahead of the loads
  // that follow, which are many more and not needed so soon.
  if (span.getHeld().empty() && team.warps() > 1)
    team.barrier();
  return words;
}

/// Makes two guesses, each rarely too high. One ranks the vectors' maxima, and
/// is the tighter when scores are independent. The other ranks single elements,
/// and is the tighter when neighbours are alike.
Exprs Estimator::fromSample(const Exprs &words) {
  Expr any = vectors->count() != 0;
  SmallVector<Ranks, 2> ranks;
  if (wantsThreshold) {
    Expr ratioIndex = getRatioIndex(e, span.end - span.begin, n);
    Expr rows = e.emit<ir::RowsOp>(span.window.getMatrix());
    ranks.push_back(lookUpRanks(ratioIndex, rows, team, 1));
    if (vectors->width() > 1)
      ranks.push_back(lookUpRanks(ratioIndex, rows, team, vectors->width()));
  }

  SmallVector<Array, 2> picks;
  for (size_t i = 0; i < ranks.size(); ++i)
    picks.push_back(team.allocate(team.warps(), e.getI32Type()));

  Exprs ofWarp = team.compute([&](const Thread &thread) {
    // The row's first loads precede this step. Without a branch between them,
    // the assembler would put off some of those until the sample has arrived.
    Exprs seen = e.choose(
        any,
        [&]() -> Exprs {
          // Scores may repeat with a vector's period, so no one element is
          // typical.
          Seen own = look(Loaded{words, sampledBy(thread), e.boolean(true)},
                          thread.id & (vectors->width() - 1));
          Exprs range = finiteRange(thread, own);
          return {own.single, own.best, range[0], range[1]};
        },
        [&]() -> Exprs { return {e.i32(0), e.i32(0), e.i32(-1), e.i32(0)}; });
    Exprs results{seen[2], seen[3]};
    if (!wantsThreshold)
      return results;
    Exprs keys = seen;
    keys.truncate(ranks.size());
    Exprs own = nthHighest(
        thread, keys,
        llvm::map_to_vector<4>(ranks, [](Ranks rank) { return rank.inWarp; }));
    // A plateau is found only at its exact score.
    for (auto [pick, key, rank] : llvm::zip(own, keys, ranks))
      pick = select(rank.inWarp != 0,
                    thread.readLane(key, pick & (team.lanes() - 1)), 0);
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
      Expr asHigh = thread.ballot(team.perWarp(thread, array, 0) >= pick);
      safe = max(safe, select(popCount(asHigh) >= rank.amongWarps, pick, 0));
    }
    return {safe};
  })[0];
  return team.acrossWarps({Combiner::UMax, Combiner::UMin, Combiner::UMax},
                          {safePick, ofWarp[0], ofWarp[1]});
}

/// Deals the threads' values among the warps, so that each has some from all
/// over the row.
static Expr deal(const Team &team, Expr value) {
  if (team.warps() == 1)
    return value;
  Array all = team.allocate(team.threads(), value.getType());
  team.step([&](const Thread &thread) { all.store(thread.id, value); });
  return team.compute([&](const Thread &thread) -> Exprs {
    return {
        all[(thread.id + thread.lane() * team.lanes()) & (team.threads() - 1)]};
  })[0];
}

/// A threshold from the start of a row would be far too low if the scores rise.
/// What the registers do not hold is therefore read too, mostly into the cache.
Exprs Estimator::fromRegisters() {
  Exprs held = e.wrap(span.getHeld());
  int loads =
      getLoadsPerBatch(team.schedule(), span.window.getMatrix().getType());
  Share share = team.shareOf(vectors->count(), loads);
  auto lookAtBatch = [&](ArrayRef<Expr> batch, Expr first) {
    size_t size = batch.size() / loads;
    SmallVector<Loaded> loaded;
    for (int64_t i = 0; i < loads; ++i) {
      Expr vector = first + i * share.itemStep;
      loaded.push_back(
          {batch.slice(i * size, size), vector, vector < share.end});
    }
    return look(loaded, e.i32(0));
  };
  return fromThreads([&](const Thread &thread) {
    Seen seen = lookAtBatch(vectors->batchOf(held), share.firstOf(thread));
    // A schedule with fewer than the most loads is meant for rows that it
    // holds.
    if (team.schedule().getLoads() < 4)
      return seen;
    Variable best(seen.best);
    e.loop(share.firstOf(thread) + share.batchStep, share.end, share.batchStep,
           [&](Expr first) {
             Exprs batch =
                 vectors->loadBatch(first, share, loads, vectors->blank(loads));
             best.set(max(best.get(), lookAtBatch(batch, first).best));
           });
    return Seen{seen.single, best.get()};
  });
}

/// Looks at the first entries of a range or of segments.
Exprs Estimator::fromComputed() {
  int64_t depth = span.rangeDepth(team);
  return fromThreads([&](const Thread &thread) {
    Expr best = e.i32(-1).bitcast(e.getF32Type());
    for (int64_t i = 0; i < depth; ++i) {
      auto [kept, entry] = span.readIf(e.boolean(true), span.begin + thread.id +
                                                            i * team.threads());
      Expr higher =
          e.emit<arith::MaxNumFOp>(Value(best), Value(entry.score.toFloat32()));
      best = select(kept, higher, best);
    }
    Expr key = e.emit<ir::KeyOp>(best, ir::End::Low);
    return Seen{key, key};
  });
}

/// A key that `place` of the warp's keys beat, or 0 if `place` is 0. If many
/// lanes have the very key at that place, it is a plateau, and is given as it
/// is so that its entries do not beat it.
static Expr pickBelow(const Thread &thread, Expr key, Expr place, int step) {
  constexpr int kLeastOnPlateau = 8;
  Expr found = nthHighest(thread, {key}, {place}, step)[0];
  Expr exact = thread.readLane(key, found & (thread.lanes - 1));
  Expr isPlateau =
      (popCount(thread.ballot(key == exact)) >= kLeastOnPlateau) & (place != 0);
  return select(isPlateau, exact, max(found & -thread.lanes, 1) - 1);
}

/// Each warp picks a score that some of its threads reach. The threshold is a
/// pick that so many warps reach that more than n threads do. It is therefore
/// never too high.
Exprs Estimator::fromThreads(function_ref<Seen(const Thread &)> see) {
  Exprs own = team.compute([&](const Thread &thread) -> Exprs {
    Seen seen = see(thread);
    Exprs range = finiteRange(thread, seen);
    return {seen.best, range[0], range[1]};
  });
  Expr pick = e.i32(0);
  if (wantsThreshold) {
    // The lowest picks vary most, so a quarter of the warps are not relied on.
    int trusted = team.warps() - team.warps() / 4;
    // A lone warp descends far, and is quicker two places at a time.
    int step = team.warps() == 1 && !getConstantIntValue(Value(n)) ? 2 : 1;
    Expr dealt = deal(team, own[0]), share = (n / trusted + step) & -step;
    pick = team.compute([&](const Thread &thread) -> Exprs {
      Expr place = select(share <= team.lanes(), share, 0);
      return {pickBelow(thread, dealt, place, step)};
    })[0];
    if (trusted < team.warps()) {
      Array picks = team.allocate(team.warps(), e.getI32Type());
      team.step([&](const Thread &thread) {
        e.when(thread.lane() == 0, [&] { picks.store(thread.warp(), pick); });
      });
      pick = team.compute([&](const Thread &thread) -> Exprs {
        Expr asHigh = thread.ballot(team.perWarp(thread, picks, 0) >= pick);
        return {select(popCount(asHigh) * share > n, pick, 0)};
      })[0];
      return team.acrossWarps({Combiner::UMax, Combiner::UMin, Combiner::UMax},
                              {pick, own[1], own[2]});
    }
  }
  return team.acrossWarps({Combiner::UMin, Combiner::UMin, Combiner::UMax},
                          {pick, own[1], own[2]});
}

/// Scores of the row, special values and random bits, chosen by a hash.
Exprs Estimator::arbitrarily() {
  Expr size = span.end - span.begin;
  Expr hash = e.emit<ir::RowIndexOp>() + size * 31 + n * 1009;
  auto nextHash = [&] {
    hash = (hash + 1) * 0x9E3779B9;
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
  e.setInsertionPoint(findEarliestLoad(op));
  return Estimator(e, op).run();
}
