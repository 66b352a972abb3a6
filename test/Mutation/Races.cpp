// Walks each path back from the barrier, and from each access on the way walks
// each path forward. A walk ends at another barrier that is strong enough.

#include "Races.h"

#include "Conditions.h"

#include "llvm/ADT/STLExtras.h"

#include <map>
#include <optional>

using namespace llvm;
using namespace topk::mutation;

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

namespace {
struct Access {
  const Line *line;
  /// The array's allocation, or else the matrix's name.
  const Line *array;
  StringRef matrix;

  bool has(StringRef word) const { return line->text.contains(word); }
  bool isRead() const { return has("load ") || has("topk.gather"); }
  /// Whether it is to the block's own shared memory.
  bool isLocal() const { return isShared() && !has("] in %"); }
  bool isToOtherBlock() const { return isShared() && !isLocal(); }
  bool isShared() const {
    return array && !array->text.ends_with(", workspace>") &&
           !array->text.ends_with(", slots>");
  }
  /// A grid's full barrier counts as an access, since its word starts at zero.
  bool needsZeros() const {
    return line->op == "simt.barrier" ||
           (array && array->text.contains(" zeroed "));
  }
  /// The kernel's start and its end count as accesses to no memory.
  bool isStartOrEnd() const {
    return !array && matrix.empty() && !needsZeros();
  }
  bool isByFirstThread() const;
  /// Whether its index is its thread's number, plus a multiple of `threads`.
  bool isAtOwnIndex(int threads) const;
};
} // namespace

bool Access::isByFirstThread() const {
  const Line *arm = line;
  while (arm->parent && arm->parent->op != "simt.step")
    arm = arm->parent;
  const Line *test = arm->op == "scf.if" ? arm->definitions[0] : nullptr;
  return test && test->text.contains("arith.cmpi eq") &&
         test->operands[0] == arm->parent->operands[0] &&
         test->definitions[1] &&
         test->definitions[1]->text.ends_with("arith.constant 0 : i32");
}

bool Access::isAtOwnIndex(int threads) const {
  if (!isLocal() || !line->isWithin("simt.step"))
    return false;
  StringRef index = line->operands.back();
  std::string stride = "arith.constant " + std::to_string(threads) + " : i32";
  const Line *outer = line->parent;
  for (; outer->op != "simt.step"; outer = outer->parent)
    if (outer->op == "scf.for" && outer->operands[0] == index &&
        outer->definitions[3] && outer->definitions[3]->text.ends_with(stride))
      index = outer->operands[1];
  return index == outer->operands[0];
}

static std::optional<Access> getAccess(const Line &line) {
  if (is_contained({"simt.global_load", "simt.vector_load", "topk.gather"},
                   line.op))
    return Access{&line, nullptr, line.operands[0]};
  if (line.op == "simt.global_store")
    return Access{&line, nullptr, line.operands[1]};
  if (line.text == "simt.barrier team")
    return Access{&line};
  for (const Line *definition : line.definitions)
    if (definition && definition->op == "simt.alloc")
      return Access{&line, definition};
  return std::nullopt;
}

/// The number that follows `word` in the line.
static int64_t numberAfter(const Line &line, StringRef word) {
  int64_t number = -1;
  line.text.split(word).second.consumeInteger(10, number);
  return number;
}

static bool overlap(const Access &a, const Access &b) {
  if (!a.array || !b.array)
    return !a.matrix.empty() && a.matrix == b.matrix;
  if (!a.isShared() || !b.isShared())
    return a.array == b.array;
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

/// Two clears write the same zeros, so their order cannot matter.
static bool conflict(const Access &a, const Access &b) {
  auto both = [&](StringRef word) { return a.has(word) && b.has(word); };
  return overlap(a, b) && !(a.isRead() && b.isRead()) && !both("simt.clear") &&
         !(a.array == b.array && (both("atomic_add") || both("exclusive")));
}

//===----------------------------------------------------------------------===//
// Paths
//===----------------------------------------------------------------------===//

namespace {
/// What a barrier is there to prevent.
enum class Hazard {
  RaceInBlock,
  RaceInTeam,
  /// The same, but a light barrier still orders a block's own earlier accesses
  /// to its shared memory.
  RacePastLightBarrier,
  /// An access to a block that has not started, or has exited.
  AbsentBlock,
  /// In a grid, a use of the workspace's zeros before they are written.
  MissingZeros,
};

struct Edge {
  const Line *to;
  std::optional<Condition> condition;
  /// The loop whose next round it starts, or which it lets have no round.
  const Line *repeats = nullptr, *skips = nullptr;
};

/// What a walk knows of the path that it has come along.
struct Path {
  Conditions conditions;
  /// Each round of a loop has values of its own, so a walk that has crossed
  /// into another round takes on no more conditions.
  SmallVector<const Line *> repeated;

  void assume(std::optional<Condition> condition) {
    if (condition && repeated.empty())
      conditions.push_back(*condition);
  }
};

/// The kernel's control flow, in which an op that holds no barrier is one node.
class RaceFinder {
public:
  RaceFinder(const Listing &listing, const Line &barrier, Hazard hazard,
             Paths paths);

  bool mayRace() const;

private:
  using Edges = std::multimap<const Line *, Edge>;
  using Visitor = function_ref<bool(const Access &, const Conditions &)>;

  bool isBarrier(const Line &line) const;
  bool isHazard(const Access &earlier, const Access &later) const;
  bool holdsBarrier(const Line &op) const {
    return any_of(op.extent(), [&](auto &line) { return isBarrier(line); });
  }
  void connect(const Line *from, Edge edge);
  void connectRegion(const Line &opener);
  void connectOp(const Line &op);
  bool anyIn(const Line &node, const Path &path, Visitor visit) const;
  bool anyBeyond(const Edges &edges, const Line *node, const Path &path,
                 Visitor visit) const;

  const Line &barrier;
  /// The lines of the kernel's two braces.
  const Line *entry, *exit;
  Hazard hazard;
  Paths paths;
  bool isGrid;
  int threads;
  Edges forward, backward;
};
} // namespace

static bool hasGrid(const Listing &listing) {
  return any_of(listing.lines(),
                [](const Line &line) { return line.op == "simt.assign"; });
}

static int countThreads(const Listing &listing) {
  const Line *schedule = find_if(listing.lines(), [](const Line &line) {
    return line.text.contains("schedule<");
  });
  return static_cast<int>(numberAfter(*schedule, "threads = "));
}

RaceFinder::RaceFinder(const Listing &listing, const Line &barrier,
                       Hazard hazard, Paths paths)
    : barrier(barrier), entry(&listing.kernel()), exit(entry->closer),
      hazard(hazard), paths(paths), isGrid(hasGrid(listing)),
      threads(countThreads(listing)) {
  // The kernel's arguments have lines of their own, which pass for ops.
  connect(entry, {entry + 1});
  connectRegion(*entry);
}

/// Whether it is the mutated barrier, or one that prevents the hazard as well.
bool RaceFinder::isBarrier(const Line &line) const {
  if (hazard == Hazard::MissingZeros)
    return line.text == "simt.barrier team light";
  if (&line == &barrier || line.text == "simt.barrier team")
    return true;
  if (hazard == Hazard::AbsentBlock)
    return line.text == "simt.barrier team light" ||
           line.text == "simt.leader split_barrier {";
  // A grid's start and its light barrier each hold a barrier of the block.
  return hazard == Hazard::RaceInBlock &&
         (line.text == "simt.barrier block" || line.op == "simt.assign" ||
          (isGrid && line.text == "simt.barrier team light"));
}

bool RaceFinder::isHazard(const Access &earlier, const Access &later) const {
  if (hazard == Hazard::MissingZeros)
    return earlier.isStartOrEnd() && later.needsZeros();
  if (hazard == Hazard::AbsentBlock)
    return (earlier.isStartOrEnd() && later.isToOtherBlock()) ||
           (earlier.isToOtherBlock() && later.isStartOrEnd());
  if (hazard == Hazard::RaceInBlock && earlier.isByFirstThread() &&
      later.isByFirstThread())
    return false;
  if (hazard == Hazard::RaceInBlock && earlier.array == later.array &&
      earlier.isAtOwnIndex(threads) && later.isAtOwnIndex(threads))
    return false;
  if (hazard == Hazard::RaceInTeam && earlier.isLocal() && later.isLocal())
    return false;
  return conflict(earlier, later) &&
         !(hazard == Hazard::RacePastLightBarrier && earlier.isLocal());
}

void RaceFinder::connect(const Line *from, Edge edge) {
  forward.emplace(from, edge);
  const Line *to = std::exchange(edge.to, from);
  backward.emplace(to, edge);
}

void RaceFinder::connectRegion(const Line &opener) {
  for (const Line *op = &opener + 1; op != opener.closer; op = &op->end() + 1)
    connectOp(*op);
}

void RaceFinder::connectOp(const Line &op) {
  const Line *first = &op + 1, *middle = op.closer, *end = &op.end();
  if (!middle || !holdsBarrier(op))
    return connect(&op, {end + 1});
  connectRegion(op);
  if (middle != end)
    connectRegion(*middle);
  if (op.op == "scf.if") {
    connect(&op, {first, Condition{&op, 0, true}});
    connect(&op, {middle + 1, Condition{&op, 0, false}});
    connect(middle, {end + 1, Condition{&op, 0, true}});
    if (middle != end)
      connect(end, {end + 1, Condition{&op, 0, false}});
  } else if (op.op == "scf.while") {
    connect(&op, {.to = first, .skips = &op});
    connect(middle, {middle + 1});
    connect(middle, {end + 1});
    connect(end, {.to = first, .repeats = &op});
  } else {
    connect(&op, {first});
    connect(end, {end + 1});
    // The other blocks go past a `simt.leader`.
    connect(&op, {.to = end + 1, .skips = op.op == "scf.for" ? &op : nullptr});
    if (op.op == "scf.for")
      connect(end, {.to = first, .repeats = &op});
  }
}

/// Visits the accesses of a node, each with the conditions that lead to it.
bool RaceFinder::anyIn(const Line &node, const Path &path,
                       Visitor visit) const {
  if (&node == entry || &node == exit)
    return visit({&node}, path.conditions);
  if (node.continues || holdsBarrier(node))
    return false;
  return any_of(node.extent(), [&](const Line &line) {
    std::optional<Access> access = getAccess(line);
    if (!access)
      return false;
    Path inner = path;
    for (const Line *arm = line.parent; arm != node.parent; arm = arm->parent)
      if (arm->owner().op == "scf.if")
        inner.assume(conditionOf(*arm));
    return visit(*access, inner.conditions);
  });
}

bool RaceFinder::anyBeyond(const Edges &edges, const Line *node,
                           const Path &path, Visitor visit) const {
  return any_of(make_range(edges.equal_range(node)), [&](const auto &pair) {
    const Edge &edge = pair.second;
    bool hasNoRound = edge.skips && &edges == &backward &&
                      !is_contained(path.repeated, edge.skips) &&
                      (&barrier < edge.skips || &barrier > &edge.skips->end());
    if ((isBarrier(*edge.to) && edge.to != &barrier) ||
        is_contained(path.repeated, edge.repeats) ||
        (hasNoRound && paths == Paths::WithRounds))
      return false;
    Path next = path;
    next.assume(edge.condition);
    if (edge.repeats)
      next.repeated.push_back(edge.repeats);
    return anyIn(*edge.to, next, visit) ||
           anyBeyond(edges, edge.to, next, visit);
  });
}

bool RaceFinder::mayRace() const {
  Path start;
  for (const Line *arm = barrier.parent; arm; arm = arm->parent)
    if (arm->owner().op == "scf.if")
      start.assume(conditionOf(*arm));
  auto racesWithLater = [&](const Access &earlier, const Conditions &before) {
    return anyBeyond(forward, &barrier, {before},
                     [&](const Access &later, const Conditions &both) {
                       return isHazard(earlier, later) &&
                              (paths == Paths::All || canAllHold(both));
                     });
  };
  return anyBeyond(backward, &barrier, start, racesWithLater);
}

bool topk::mutation::mayRace(const Listing &listing, const Mutant &mutant,
                             Paths paths) {
  auto mayHave = [&](Hazard hazard) {
    return RaceFinder(listing, *mutant.line, hazard, paths).mayRace();
  };
  if (mutant.kind == Kind::BlockBarrier)
    return mayHave(Hazard::RaceInBlock);
  if (mutant.kind == Kind::ClusterFence)
    return mayHave(Hazard::RacePastLightBarrier);
  // The blocks of a grid share only global memory, which a light barrier does
  // not order among them.
  if (hasGrid(listing))
    return mayHave(Hazard::RaceInBlock) ||
           mayHave(mutant.line->text.ends_with("light")
                       ? Hazard::MissingZeros
                       : Hazard::RacePastLightBarrier);
  // A leader's split barrier orders no access.
  return mayHave(Hazard::AbsentBlock) ||
         (mutant.line->op == "simt.barrier" &&
          (mayHave(Hazard::RaceInBlock) || mayHave(Hazard::RaceInTeam)));
}
