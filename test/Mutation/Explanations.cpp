#include "Explanations.h"

#include "llvm/ADT/STLExtras.h"

#include <optional>

using namespace llvm;
using namespace topk::mutation;

/// The number that follows `word` in the line.
static int64_t numberAfter(const Line &line, StringRef word) {
  int64_t number = -1;
  line.text.split(word).second.consumeInteger(10, number);
  return number;
}

/// The first line of the op that a line with a brace belongs to.
static const Line &ownerOf(const Line *line) {
  while (line->continues)
    line = line->continues;
  return *line;
}

static bool isLoop(const Line &line) {
  return is_contained({"scf.while", "scf.for"}, ownerOf(&line).op);
}

//===----------------------------------------------------------------------===//
// What a barrier separates
//===----------------------------------------------------------------------===//

namespace {
struct Access {
  const Line *line;
  /// The array's allocation, or else the matrix's name.
  const Line *array;
  StringRef matrix;
};
using Accesses = std::vector<Access>;
} // namespace

static void addAccess(Accesses &accesses, const Line &line) {
  if (line.op == "simt.global_load")
    accesses.push_back({&line, nullptr, line.operands[0]});
  if (line.op == "simt.global_store")
    accesses.push_back({&line, nullptr, line.operands[1]});
  for (const Line *definition : line.definitions)
    if (definition && definition->op == "simt.alloc")
      accesses.push_back({&line, definition});
}

static bool overlap(const Access &a, const Access &b) {
  if (!a.array || !b.array)
    return a.matrix == b.matrix;
  auto beginOf = [](const Line &array) { return numberAfter(array, " at "); };
  auto endOf = [&](const Line &array) {
    int64_t bits =
        std::max({numberAfter(array, " x i"), numberAfter(array, " x f"),
                  numberAfter(array, " x bf")});
    return beginOf(array) + numberAfter(array, "<") * bits / 8;
  };
  return beginOf(*a.array) < endOf(*b.array) &&
         beginOf(*b.array) < endOf(*a.array);
}

static bool conflict(const Access &a, const Access &b) {
  auto both = [&](StringRef word) {
    return a.line->text.contains(word) && b.line->text.contains(word);
  };
  return overlap(a, b) && !both("load ") &&
         !(a.array == b.array && (both("atomic_add") || both("exclusive")));
}

/// Whether every path through `region` passes a barrier at this line.
static bool isBarrierIn(const Line &line, const Line *region) {
  return line.op == "simt.barrier" && !line.text.contains("light") &&
         line.parent == region;
}

/// At least the accesses between a barrier and the one before it, or nothing
/// if they may come from an earlier round of a loop. With `loopsRun`, it leaves
/// out the paths on which a loop before the barrier has no round.
static std::optional<Accesses> findBefore(const Listing &listing,
                                          const Line &barrier, bool loopsRun) {
  Accesses accesses;
  const Line *region = barrier.parent;
  for (const Line &line :
       reverse(listing.lines().take_front(barrier.number - 1))) {
    if (isBarrierIn(line, region))
      break;
    if (&line == region && isLoop(line))
      return std::nullopt;
    if (&line == region)
      region = line.parent;
    else if (loopsRun && line.continues && line.parent == region &&
             isLoop(line))
      region = line.continues;
    addAccess(accesses, line);
  }
  return accesses;
}

/// The same, up to the next barrier.
static std::optional<Accesses> findAfter(const Listing &listing,
                                         const Line &barrier) {
  Accesses accesses;
  const Line *region = barrier.parent;
  for (const Line &line : listing.lines().drop_front(barrier.number)) {
    if (isBarrierIn(line, region))
      break;
    if (line.continues == region && isLoop(line))
      return std::nullopt;
    if (line.continues == region)
      region = line.parent;
    addAccess(accesses, line);
  }
  return accesses;
}

static bool separatesNothing(const Listing &listing, const Line &barrier,
                             bool loopsRun) {
  std::optional<Accesses> before = findBefore(listing, barrier, loopsRun);
  std::optional<Accesses> after = findAfter(listing, barrier);
  return before && after && none_of(*before, [&](const Access &a) {
           return any_of(*after,
                         [&](const Access &b) { return conflict(a, b); });
         });
}

static bool onlyClearsAWordPerLane(const Listing &listing,
                                   const Line &barrier) {
  std::optional<Accesses> after = findAfter(listing, barrier);
  return numberAfter(listing.kernel(), "threads = ") == 32 && after &&
         all_of(*after, [](const Access &access) {
           return access.line->op == "simt.clear" &&
                  access.array->text.contains("<32 x i32>");
         });
}

/// Whether it ends a branch, with nothing but reads since a full cluster
/// barrier.
static bool endsBranchAfterReads(const Listing &listing, const Line &barrier) {
  if (listing.lines()[barrier.number].continues != barrier.parent ||
      isLoop(*barrier.parent))
    return false;
  Accesses accesses;
  for (const Line &line :
       reverse(listing.lines().take_front(barrier.number - 1))) {
    if (line.parent != barrier.parent)
      return false;
    if (line.text == barrier.text)
      break;
    addAccess(accesses, line);
  }
  return all_of(accesses, [](const Access &access) {
    return access.line->op == "simt.load";
  });
}

//===----------------------------------------------------------------------===//
// Dead code
//===----------------------------------------------------------------------===//

/// The comparison `a <= b` on which the region's op branches, or null.
static const Line *findBoundCheck(const Line &region) {
  const Line &owner = ownerOf(&region);
  const Line *condition = owner.op == "scf.if" ? owner.definitions[0] : nullptr;
  return condition && condition->text.contains("cmpi ule") ? condition
                                                           : nullptr;
}

/// The most that a constant or a capacity can be.
static std::optional<int64_t> findMost(const Line *line) {
  if (line && line->op == "arith.constant")
    return numberAfter(*line, "constant ");
  if (isCapacity(line) && line->op == "arith.minui")
    return findMost(line->definitions[1]);
  return std::nullopt;
}

/// Whether the line needs a size to exceed a constant, within a branch where
/// that size is known not to.
static bool isDead(const Line &line) {
  for (const Line *inner = line.parent; inner; inner = inner->parent) {
    const Line *failed = inner->continues ? findBoundCheck(*inner) : nullptr;
    if (!failed || isCapacity(failed->definitions[1]))
      continue;
    std::optional<int64_t> exceeded = findMost(failed->definitions[1]);
    for (const Line *outer = inner->parent; outer; outer = outer->parent) {
      const Line *held = outer->continues ? nullptr : findBoundCheck(*outer);
      if (!held || held->operands[0] != failed->operands[0])
        continue;
      std::optional<int64_t> most = findMost(held->definitions[1]);
      if (most && exceeded && *most <= *exceeded)
        return true;
    }
  }
  return false;
}

const char *topk::mutation::explain(const Listing &listing,
                                    const Mutant &mutant, bool reached) {
  const Line &line = *mutant.line;
  if (!reached)
    return isDead(line)
               ? "it is for a set that is larger than its buffer, in a "
                 "branch where the set fitted"
               : nullptr;
  if (mutant.kind == Kind::ClusterFence && endsBranchAfterReads(listing, line))
    return "it ends a branch and releases only reads, in case later code "
           "writes what they read";
  if (mutant.kind != Kind::BlockBarrier)
    return nullptr;
  if (separatesNothing(listing, line, /*loopsRun=*/false))
    return "the accesses between its two neighbours cannot race";
  if (separatesNothing(listing, line, /*loopsRun=*/true))
    return "it is needed only if the loop before it has no round, which the "
           "compiler cannot rule out";
  if (onlyClearsAWordPerLane(listing, line))
    return "it guards the clearing of a word for each lane, which only that "
           "lane of the one warp has read";
  return nullptr;
}
