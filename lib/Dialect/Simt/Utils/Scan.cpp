#include "topk/Dialect/Simt/Utils/Scan.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

static int64_t getRun(TeamSize team, int64_t size) {
  return llvm::divideCeilSigned(size, team.threads());
}

static int64_t getGroups(TeamSize team, int64_t size) {
  return llvm::divideCeilSigned(size, getRun(team, size) * team.lanes());
}

int64_t simt::padBins(TeamSize team, int64_t size) {
  return getGroups(team, size) * getRun(team, size) * team.lanes() + kSpareBins;
}

Sums::Sums(Emitter &e, int64_t size)
    : e(e), team(e), size(size), run(getRun(team, size)),
      groups(getGroups(team, size)) {}

Sums::Sums(Emitter &e, ValueRange arrays, int64_t size) : Sums(e, size) {
  withinGroups = Array(e, arrays.front());
  bases = Totals::of(e, arrays.drop_front());
}

SmallVector<Value> Sums::getValues() const {
  SmallVector<Value> arrays{withinGroups.getValue()};
  arrays.append(bases.getValues());
  return arrays;
}

void Sums::getTypes(TeamSize team, ir::SumsType type,
                    SmallVectorImpl<Type> &types) {
  types.push_back(ArrayType::get(
      type.getContext(), padBins(team, type.getSize()), type.getTotalType()));
  Totals::getTypes(team.lanes(), type.getTotalType(), types);
}

Sums Sums::allocate(Emitter &e, int64_t size, Type type) {
  Sums sums(e, size);
  sums.withinGroups = sums.team.allocate(padBins(sums.team, size), type);
  for (unsigned bit = 0; bit < type.getIntOrFloatBitWidth(); bit += 32)
    sums.bases.halves.push_back(
        sums.team.allocate(sums.team.lanes(), e.getI32Type()));
  return sums;
}

Sums Sums::scan(Emitter &e, const Totals &bins, int64_t size) {
  Sums sums = allocate(e, size, e.getIntegerType(32 * bins.halves.size()));
  sums.fill(bins);
  return sums;
}

/// The longest run whose totals a thread keeps in registers.
constexpr int64_t kMaxUnrolledRun = 32;

void Sums::fill(const Totals &bins) const {
  if (groups > 1)
    for (Value half : bases.getValues())
      ClearOp::create(e, half);
  // Gives the total of the group's runs before this thread's.
  auto joinRuns = [&](const Thread &thread, Expr ofRun) {
    if (groups > 1) {
      Expr total = thread.warpReduce(Combiner::Add, ofRun);
      e.when(thread.lane() > thread.warp(),
             [&] { bases.add(thread.lane(), total); });
    }
    return thread.warpScan(ofRun) - ofRun;
  };
  auto unrolled = [&](const Thread &thread, Expr first) {
    Exprs sums{bins[first]};
    for (int64_t i = 1; i < run; ++i)
      sums.push_back(sums.back() + bins[first + i]);
    Expr before = joinRuns(thread, sums.back());
    for (int64_t i = 0; i < run; ++i)
      withinGroups.store(first + i, before + sums[i]);
  };
  auto rolled = [&](const Thread &thread, Expr first) {
    Variable sum(bins[first].like(0));
    if (team.threads() > 1) {
      e.loop(first, first + run, 1,
             [&](Expr bin) { sum.set(sum.get() + bins[bin]); });
      sum.set(joinRuns(thread, sum.get()));
    }
    // A CPU would spend longer on the loop than on the sums.
    int64_t perRound = team.isCpu() ? std::gcd(run, kMaxUnrolledRun / 2) : 1;
    e.loop(first, first + run, perRound, [&](Expr start) {
      for (int64_t i = 0; i < perRound; ++i) {
        Expr bin = addWithoutWrap(start, e.i32(i));
        sum.set(sum.get() + bins[bin]);
        withinGroups.store(bin, sum.get());
      }
    });
  };
  team.step([&](const Thread &thread) {
    e.when(groups == team.warps() ? e.boolean(true) : thread.warp() < groups,
           [&] {
             Expr first = thread.id * run;
             run <= kMaxUnrolledRun ? unrolled(thread, first)
                                    : rolled(thread, first);
           });
  });
}

Expr Sums::upTo(Expr bin) const {
  Expr within = withinGroups[bin];
  return groups == 1 ? within : bases[bin / (run * team.lanes())] + within;
}

Expr Sums::before(Expr bin) const {
  return select(bin != 0, upTo(max(bin, 1) - 1), 0);
}

Exprs Sums::search(Expr target) const {
  // This asks for the sum of all bins. A program's 64-bit totals are signed, so
  // none has all bits set.
  if (target.getWidth() == 64 && getConstantIntValue(Value(target)) == -1)
    return {e.i32(size), upTo(e.i32(size - 1)), target.like(0)};
  // Each warp searches for itself, which spares a barrier to share the answer.
  Expr bin = team.compute([&](const Thread &thread) -> Exprs {
    // Totals only grow, so a count of those below the target is a position.
    auto countShort = [&](int64_t count, function_ref<Expr(Expr)> totalAt) {
      if (count > team.lanes()) {
        Variable below(e.i32(0));
        team.forEachInWarp(thread, 0, count, [&](Expr i) {
          below.set(below.get() + (totalAt(i) < target).resize(32));
        });
        return thread.warpReduce(Combiner::Add, below.get());
      }
      Expr below = totalAt(min(thread.lane(), count - 1)) < target;
      return popCount(thread.ballot(below & (thread.lane() < count)));
    };
    Expr group = groups == 1 ? e.i32(0) : countShort(groups - 1, [&](Expr i) {
      return bases[i + 1];
    });
    Expr base = groups == 1 ? target.like(0) : bases[group],
         first = group * (run * team.lanes());
    if (run > 1 && team.lanes() > 1)
      first = first + countShort(team.lanes() - 1, [&](Expr i) {
                        return base + withinGroups[first + (i + 1) * run - 1];
                      }) * run;
    return {first + countShort(run > 1 ? run : team.lanes(), [&](Expr i) {
              return base + withinGroups[first + i];
            })};
  })[0];
  bin = min(bin, size);
  Expr earlier = before(bin);
  return {bin, earlier, upTo(min(bin, size - 1)) - earlier};
}
