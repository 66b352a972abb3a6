// Each lane sorts the keys of its run. In a round, the team finds the best of
// the lanes' heads, and the lane that has it moves on to its next. Lane p
// remembers round p, and then finds the slot by searching the winner's run.
//
// The rounds see only a key's *lead*, which is its top 32 bits, and carry no
// slot. Where equal leads leave the order open, it is mended afterwards.

#include "Rounds.h"

#include "Lists.h"
#include "topk/Dialect/Simt/Utils/Runs.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <bit>

using namespace mlir;
using namespace topk;
using namespace topk::simt;

using ir::Combiner;

namespace {
/// What a lane remembers of its round.
struct Round {
  Expr lead;
  /// A bit for each lane that gave up its head.
  Expr winners;
};

/// The rounds, within a step. In a mask of the places in a run, the highest bit
/// stands for the place that wins ties.
class Rounds {
public:
  Rounds(const Thread &thread, RankLowestOp op);

  /// The slot whose place is this lane's number, or -1 if there is none.
  Expr findSlot() const;

private:
  std::pair<Expr, Expr> readKey(Expr slot) const;
  Exprs sortLeads() const;
  Round play() const;
  Expr skipTaken(Expr matches, const Round &round) const;
  std::pair<Expr, Expr> placeEqual(Expr lead, Expr first, Expr slot) const;
  Expr mendTies(Expr lead, Expr slot, Expr isTied) const;
  Expr toSlot(Expr lane, Expr bit) const;
  Expr roundsWhere(Expr holds) const {
    return thread.ballot(holds & (thread.lane() < count));
  }

  Emitter &e;
  const Thread &thread;
  mutable RankLowestOp op;
  int count, length;
  bool tiesGoLow;
  /// Whether keys are longer than their leads.
  bool isWide = false;
  /// The lead of a slot that has no entry. An entry may have it too.
  Expr noLead, noSlot;
  /// By their bits in a mask.
  Exprs leads;
};
} // namespace

static Expr highestBit(Expr mask) { return bitWidth(mask) - 1; }
static Expr hasSeveralBits(Expr mask) { return (mask & (mask - 1)) != 0; }

Rounds::Rounds(const Thread &thread, RankLowestOp op)
    : e(thread.id.getEmitter()), thread(thread), op(op),
      count(static_cast<int>(*getConstantIntValue(op.getN()))),
      tiesGoLow(op.getTies() == ir::End::Low), noLead(e.i32(INT32_MIN)),
      noSlot(e.i32(-1)) {
  Runs runs = *Runs::of(e(op.getSize()));
  length = runs.length();
  for (int bit = 0; bit < length; ++bit) {
    auto [exists, key] =
        readKey(runs.index(thread, tiesGoLow ? length - 1 - bit : bit));
    unsigned width = key.getWidth();
    isWide = width > 32;
    // A lead is signed, and the highest is the best. For the highest floats,
    // which most programs want, that is the cheapest form of their key.
    Expr lead = (isWide ? key >> (width - 32) : key).resize(32) ^ INT32_MAX;
    leads.push_back(select(exists, lead, noLead));
  }
}

/// Whether a slot has an entry, and that entry's key.
std::pair<Expr, Expr> Rounds::readKey(Expr slot) const {
  Exprs read = e.evaluate(op.getRead(), slot);
  return {read[0], e.evaluate(op.getKey(), read[1], read[2])[0]};
}

Expr Rounds::toSlot(Expr lane, Expr bit) const {
  return tiesGoLow ? lane * length + (length - 1) - bit : lane * length + bit;
}

/// As many of the lane's best leads as the rounds can take, in order.
Exprs Rounds::sortLeads() const {
  auto order = [](Expr &first, Expr &second) {
    std::tie(first, second) =
        std::pair(signedMax(first, second), signedMin(first, second));
  };
  size_t depth = std::bit_ceil<size_t>(std::min(count, length));
  Exprs all = leads;
  all.resize(llvm::alignTo(length, depth), noLead);
  MutableArrayRef<Expr> best = MutableArrayRef(all).take_front(depth);
  sortRegisters(best, order);
  for (size_t first = depth; first < all.size(); first += depth) {
    MutableArrayRef<Expr> next = MutableArrayRef(all).slice(first, depth);
    sortRegisters(next, order);
    // The better of each lead and its mirror image form a bitonic sequence.
    for (auto [own, theirs] : llvm::zip(best, llvm::reverse(next)))
      own = signedMax(own, theirs);
    sortBitonicRegisters(best, order);
  }
  return Exprs(best);
}

Round Rounds::play() const {
  Expr own = e.i32(1) << thread.lane();
  Expr preferred = tiesGoLow ? own - 1 : -own ^ own;
  Exprs heads = sortLeads(), bests, winners;
  heads.push_back(noLead);
  for (int round = 0; round < count; ++round) {
    bests.push_back(thread.warpReduce(Combiner::SMax, heads.front()));
    Expr wins = heads.front() == bests.back();
    // The lanes' order does not settle a tie of wide keys, so no round waits
    // for a vote on them.
    if (!isWide)
      wins = wins & ((thread.ballot(wins) & preferred) == 0);
    winners.push_back(thread.ballot(wins));
    for (size_t i = 0; i + 1 < heads.size(); ++i)
      heads[i] = select(wins, heads[i + 1], heads[i]);
  }
  auto ofOwnRound = [&](Exprs values) {
    values.resize(std::bit_ceil(values.size()), Expr(values.back()));
    return pick(values, thread.lane());
  };
  return {ofOwnRound(bests), ofOwnRound(winners)};
}

/// A lane that has a key several times wins as many rounds in a row. This drops
/// the matches that belong to the earlier of those.
Expr Rounds::skipTaken(Expr matches, const Round &round) const {
  Expr lane = thread.lane();
  Expr repeats = (lane != 0) & (round.lead != noLead) &
                 (thread.readLane(round.lead, lane - 1) == round.lead) &
                 (thread.readLane(round.winners, lane - 1) == round.winners);
  Expr taken = leadingZeros(~(roundsWhere(repeats) << (lane ^ 31)));
  return e.loopWhile(
      {matches, taken}, [](const Exprs &state) { return state[1] != 0; },
      [&](const Exprs &state) -> Exprs {
        return {state[0] ^ (e.i32(1) << highestBit(state[0])), state[1] - 1};
      })[0];
}

/// Gives the entries that have `lead` the places from `first` on, in order.
/// Returns the place after them, and this lane's slot.
std::pair<Expr, Expr> Rounds::placeEqual(Expr lead, Expr first,
                                         Expr slot) const {
  // The entries are read again, so that the likely path need not hold them. The
  // shuffle keeps the optimisers from moving these reads' guards there.
  Expr lane = thread.readLane(thread.lane(), thread.lane());
  Expr equal = e.i32(0);
  Exprs rests;
  for (int bit = 0; bit < length; ++bit) {
    auto [exists, key] = readKey(toSlot(lane, e.i32(bit)));
    equal = select(exists & (leads[bit] == lead), equal | (int64_t{1} << bit),
                   equal);
    // Of a key, only the bits below the lead are left to compare.
    rests.push_back(!isWide               ? e.i32(0)
                    : key.getWidth() > 64 ? key
                                          : key.resize(32));
  }
  Exprs last = e.loopWhile(
      {first, slot, equal},
      [&](const Exprs &state) {
        return (state[0] < count) & (thread.ballot(state[2] != 0) != 0);
      },
      [&](const Exprs &state) -> Exprs {
        Expr place = state[0], left = state[2];
        Expr lowest = rests.front().like(-1), chosen = e.i32(0);
        for (int bit = 0; bit < length; ++bit) {
          Expr isBetter =
              ((left & (int64_t{1} << bit)) != 0) & (rests[bit] <= lowest);
          lowest = select(isBetter, rests[bit], lowest);
          chosen = select(isBetter, e.i32(bit), chosen);
        }
        Expr own = toSlot(thread.lane(), chosen);
        Expr offers =
            (left != 0) & (lowest == thread.warpReduce(Combiner::UMin, lowest));
        Expr best =
            thread.warpReduce(tiesGoLow ? Combiner::UMin : Combiner::SMax,
                              select(offers, own, noSlot));
        return {
            place + 1, select(thread.lane() == place, best, state[1]),
            select(offers & (best == own), left ^ (e.i32(1) << chosen), left)};
      });
  return {last[0], last[1]};
}

/// Takes each lead of a round that `isTied`, best first, and places its entries
/// afresh. They may be more than its rounds, which puts the later rounds back.
Expr Rounds::mendTies(Expr lead, Expr slot, Expr isTied) const {
  Expr lane = thread.lane();
  return e.loopWhile(
      {lead, slot, roundsWhere(isTied)},
      [](const Exprs &state) { return state[2] != 0; },
      [&](const Exprs &state) -> Exprs {
        Expr lead = state[0], tied = state[2];
        Expr shared = thread.readLane(lead, highestBit(tied & -tied));
        Expr rounds = roundsWhere(lead == shared), end = bitWidth(rounds);
        Expr others = select(lead == shared, noSlot, state[1]);
        auto [next, slot] =
            placeEqual(shared, highestBit(rounds & -rounds), others);
        Expr isPlaced = lane < next;
        Expr from = select(isPlaced, lane, lane - (max(next, end) - end));
        Expr wasTied = (((tied & ~rounds) >> from) & 1) != 0;
        return {select(isPlaced, shared, thread.readLane(lead, from)),
                select(isPlaced, slot, thread.readLane(others, from)),
                roundsWhere(~isPlaced & wasTied)};
      })[1];
}

Expr Rounds::findSlot() const {
  Round round = play();
  Expr winner = highestBit(round.winners), matches = e.i32(0);
  for (auto [bit, lead] : llvm::enumerate(leads))
    matches = select(thread.readLane(lead, winner) == round.lead,
                     matches | (int64_t{1} << bit), matches);
  auto slotOf = [&](Expr matches) {
    return toSlot(winner, highestBit(matches));
  };

  Expr isEmpty = round.lead == noLead;
  Expr isTied = isEmpty | hasSeveralBits(matches);
  if (isWide)
    isTied = isTied | hasSeveralBits(round.winners);
  Expr slot = slotOf(matches);
  slot = e.choose(
      roundsWhere(isTied) == 0, [&]() -> Exprs { return {slot}; },
      [&]() -> Exprs {
        if (isWide)
          return {mendTies(round.lead, slot, isTied)};
        Expr own = select(isTied, slotOf(skipTaken(matches, round)), slot);
        return {mendTies(round.lead, own, isEmpty)};
      },
      Likely::Then)[0];
  return select(thread.lane() < count, slot, noSlot);
}

bool simt::suitsRounds(Emitter &e, RankLowestOp op) {
  int64_t n = getConstantIntValue(op.getN()).value_or(0);
  return n >= 1 && n <= Team(e).lanes() && Runs::of(e(op.getSize()));
}

Expr simt::rankByRounds(Emitter &e, RankLowestOp op) {
  return Team(e).compute([&](const Thread &thread) -> Exprs {
    Expr slot = Rounds(thread, op).findSlot(), isFound = slot != -1;
    e.when(isFound, [&] {
      Exprs read = e.evaluate(op.getRead(), slot);
      e.evaluate(op.getAction(), {read[1], read[2], thread.lane()});
    });
    if (op->use_empty())
      return {e.i32(0)};
    return {popCount(thread.ballot(isFound))};
  })[0];
}
