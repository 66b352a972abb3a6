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

/// Whether it ends a branch, and no block has written outside its own shared
/// memory since the last full cluster barrier.
static bool endsBranchAfterLocalWrites(const Listing &listing,
                                       const Line &barrier) {
  const Line *region = barrier.parent;
  if (listing.lines()[barrier.number].continues != region || isLoop(*region))
    return false;
  for (const Line &line :
       reverse(listing.lines().take_front(barrier.number - 1))) {
    if (line.text == barrier.text && line.parent == region)
      return true;
    bool remoteWrite = line.text.contains("] in %") && line.op != "simt.load";
    if (&line == region || remoteWrite || line.op == "simt.global_store")
      break;
  }
  return false;
}

//===----------------------------------------------------------------------===//
// The reasons
//===----------------------------------------------------------------------===//

const char *topk::mutation::explain(const Listing &listing,
                                    const Mutant &mutant, bool reached) {
  const Line &line = *mutant.line;
  if (!reached)
    return nullptr;
  if (mutant.kind == Kind::ClusterFence &&
      endsBranchAfterLocalWrites(listing, line))
    return "it ends a branch and releases reads of other blocks, in case later "
           "code writes what they read";
  if (mutant.kind != Kind::BlockBarrier)
    return nullptr;
  if (separatesNothing(listing, line, /*loopsRun=*/false))
    return "the accesses between its two neighbours cannot race";
  if (separatesNothing(listing, line, /*loopsRun=*/true))
    return "it is needed only if the loop before it has no round, which the "
           "compiler cannot rule out";
  return nullptr;
}
