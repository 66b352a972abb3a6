// Tries simplifications greedily, the largest first.

#include "Shrink.h"

#include <algorithm>
#include <utility>

using namespace topk;
using namespace topk::fuzz;

/// Changes the node at a position of a block, or returns false.
using Edit = bool (*)(Block &block, size_t position);

static void replaceUses(Block &root, const Values &from, const Values &to) {
  auto replace = [&](Values &values) {
    for (Value &value : values)
      for (size_t i = 0; i < from.size(); ++i)
        if (value.id == from[i].id)
          value = to[i];
  };
  forEachBlock(root, [&](Block &block) {
    replace(block.yields);
    for (Node &node : block.nodes)
      replace(node.operands);
  });
}

static bool removeStatement(Block &block, size_t position) {
  const Node &node = block.nodes[position];
  auto usesResult = [&](Block &nested) {
    auto isResult = [&](Value x) {
      return std::ranges::count(node.results, x.id, &Value::id) != 0;
    };
    return std::ranges::any_of(nested.yields, isResult) ||
           std::ranges::any_of(nested.nodes, [&](const Node &user) {
             return std::ranges::any_of(user.operands, isResult);
           });
  };
  bool used = false;
  forEachBlock(block, [&](Block &nested) { used |= usesResult(nested); });
  if (!used)
    block.nodes.erase(block.nodes.begin() + position);
  return !used;
}

/// Puts a branch, or one trip of a loop, in the place of the whole.
template <int Region>
static bool inlineRegion(Block &block, size_t position) {
  Node node = block.nodes[position];
  if (!isAmong(node.op, Op::When, Region == 0 ? Op::Choose : Op::Loop))
    return false;
  const Block &region = node.regions[Region];
  block.nodes.insert(block.nodes.erase(block.nodes.begin() + position),
                     region.nodes.begin(), region.nodes.end());
  replaceUses(block, node.results, region.yields);
  replaceUses(block, region.arguments, node.operands);
  return true;
}

template <size_t Operand>
static bool bypass(Block &block, size_t position) {
  Node node = block.nodes[position];
  if (node.results.size() != 1 || node.operands.size() <= Operand ||
      node.operands[Operand].type != node.results[0].type)
    return false;
  block.nodes.erase(block.nodes.begin() + position);
  replaceUses(block, node.results, {node.operands[Operand]});
  return true;
}

template <int Bits>
static bool makeConstant(Block &block, size_t position) {
  Node &node = block.nodes[position];
  if (node.results.size() != 1 || node.operands.empty() ||
      node.results[0].type.form != Form::Scalar ||
      node.results[0].type == kBool)
    return false;
  node = {Op::Constant, {}, node.results, {}, Bits};
  return true;
}

static bool dropSinkOutput(Block &block, size_t position) {
  Node &node = block.nodes[position];
  if (node.op != Op::Sink || node.regions.empty())
    return false;
  node.regions.pop_back();
  node.operands.resize(node.operands.size() - 2);
  return true;
}

/// Each block with each position in it, so that users precede what they use.
static std::vector<std::pair<Block *, size_t>> listNodes(Program &program) {
  std::vector<std::pair<Block *, size_t>> nodes;
  forEachBlock(program.body, [&](Block &block) {
    for (size_t position = block.nodes.size(); position-- > 0;)
      nodes.emplace_back(&block, position);
  });
  return nodes;
}

namespace {
struct Shrinker {
  /// Keeps a change if it applies, and the failure stays.
  bool attempt(const std::function<bool(Experiment &)> &change) {
    Experiment candidate = best;
    if (!change(candidate))
      return false;
    removeDeadNodes(candidate.program);
    if (!stillFails(candidate))
      return false;
    best = std::move(candidate);
    return true;
  }

  void keepOneRun() {
    for (size_t i = 0; best.runs.size() > 1 && i < best.runs.size(); ++i)
      attempt([&](Experiment &e) {
        e.runs = {best.runs[i]};
        return true;
      });
  }

  bool editEachNode(Edit edit) {
    bool progress = false;
    for (size_t i = 0; i < listNodes(best.program).size();) {
      bool kept = attempt([&](Experiment &e) {
        auto [block, position] = listNodes(e.program)[i];
        return edit(*block, position);
      });
      progress |= kept;
      i += !kept;
    }
    return progress;
  }

  void simplifySettings() {
    auto set = [](auto &field, auto value) {
      return std::exchange(field, value) != value;
    };
    attempt([&](Experiment &e) { return set(e.alsoPtx, false); });
    attempt([&](Experiment &e) { return set(e.schedule.registers, false); });
    attempt([&](Experiment &e) { return set(e.schedule.longSorts, false); });
    attempt([&](Experiment &e) {
      e.schedule.threads = 32;
      return set(e.schedule.rowsPerBlock, 1);
    });
    attempt([&](Experiment &e) {
      return e.schedule.threads > 32 && set(e.schedule.threads, 32);
    });
    attempt([&](Experiment &e) { return set(e.schedule.loads, 1); });
    attempt([&](Experiment &e) {
      for (Run &run : e.runs)
        run.clusterSize = 1;
      return set(e.schedule.cluster, false) || set(e.schedule.grid, false);
    });
    attempt([&](Experiment &e) { return set(e.runs[0].rows, 1); });
    while (attempt([&](Experiment &e) {
      return set(e.runs[0].columns, e.runs[0].columns / 2);
    }))
      ;
  }

  Experiment best;
  const std::function<bool(const Experiment &)> &stillFails;
};
} // namespace

Experiment
fuzz::shrink(Experiment experiment,
             const std::function<bool(const Experiment &)> &stillFails) {
  Shrinker shrinker{std::move(experiment), stillFails};
  shrinker.keepOneRun();
  for (bool progress = true; progress;) {
    progress = false;
    for (Edit edit :
         {removeStatement, inlineRegion<0>, inlineRegion<1>, dropSinkOutput,
          bypass<0>, makeConstant<0>, makeConstant<3>, bypass<1>})
      progress |= shrinker.editEachNode(edit);
    shrinker.simplifySettings();
  }
  return shrinker.best;
}
