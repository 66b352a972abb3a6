// A trait of a program counts only if some row executed the op that has it.

#include "Traits.h"

#include "Generate.h"
#include "topk/Support/Spelling.h"

#include <algorithm>

using namespace topk;
using namespace topk::fuzz;
using enum Op;

using Test = std::function<bool(const Node &)>;

/// Whether `test` holds for a node in one of `outer`'s regions, at any depth.
static bool contains(const Node &outer, const Test &test) {
  return std::ranges::any_of(outer.regions, [&](const Block &region) {
    return std::ranges::any_of(region.nodes, [&](const Node &node) {
      return test(node) || contains(node, test);
    });
  });
}

namespace {
class Survey {
public:
  Survey(const Experiment &experiment, const Executed &executed)
      : experiment(experiment), schedule(experiment.schedule),
        executed(executed.rowOps) {
    noteDefinitions(experiment.program.body);
    addSchedules();
    addElements();
    addStructures();
    addSelections();
    addScreens();
    addTotals();
    addUpdates();
  }

  std::vector<Trait> traits;

private:
  void addSchedules();
  void addElements();
  void addStructures();
  void addSelections();
  void addScreens();
  void addTotals();
  void addUpdates();
  void add(std::string name, bool present, Needs needs = Needs::Nothing) {
    traits.push_back({std::move(name), present, needs});
  }

  bool anyRun(bool (*test)(Run)) const {
    return std::ranges::any_of(experiment.runs, test);
  }
  bool anyArgument(Op first, Op last, const Test &test) const {
    return std::ranges::any_of(experiment.program.body.nodes, [&](auto &node) {
      return isAmong(node.op, first, last) && test(node);
    });
  }
  int count(Op op, const Test &test) const {
    return static_cast<int>(std::ranges::count_if(
        executed, [&](auto *node) { return node->op == op && test(*node); }));
  }
  bool any(Op op, const Test &test) const { return count(op, test) > 0; }

  void noteDefinitions(const Block &block);
  /// A block's argument counts as the result of a loop.
  const Node &definitionOf(Value value) const {
    static const Node kBlockArgument{Loop};
    auto found = definitions.find(value.id);
    return found == definitions.end() ? kBlockArgument : *found->second;
  }
  /// The op that makes the set of which `set` is a view.
  const Node &baseOf(Value set) const {
    const Node &node = definitionOf(set);
    return isAmong(node.op, Slice, Filter) ? baseOf(node.operands[0]) : node;
  }
  bool isShifted(Value scalar, Value from) const {
    const Node &node = definitionOf(scalar);
    return node.op == Shr && node.operands[0].id == from.id;
  }
  bool followsMethod(const Node &selection) const;
  bool isComputedFromReach(Value scalar, int depth = 8) const;

  const Experiment &experiment;
  const Schedule &schedule;
  const std::set<const Node *> &executed;
  std::map<int, const Node *> definitions;
};
} // namespace

void Survey::noteDefinitions(const Block &block) {
  for (const Node &node : block.nodes) {
    for (Value result : node.results)
      definitions[result.id] = &node;
    for (const Block &region : node.regions)
      noteDefinitions(region);
  }
}

void Survey::addSchedules() {
  const Schedule &s = schedule;
  bool light = experiment.target.newPtx;
  bool network = s.method == SelectMethod::Network;
  add("lanes-with-network", s.threads < 32 && network);
  add("lanes-without-network", s.threads < 32 && !network);
  add("one-warp", s.threads == 32, Needs::Gpu);
  add("several-warps", s.threads > 32 && !s.cluster && !s.grid, Needs::Gpu);
  add("shared-block", s.rowsPerBlock > 1, Needs::Gpu);
  add("registers", s.registers, Needs::Gpu);
  add("full-fences", s.cluster && !light, Needs::Clusters);
  add("shared-fences", s.cluster && light, Needs::NewPtx);
  add("odd-cluster", s.cluster && anyRun([](Run run) {
                       return run.clusterSize > 1 && run.clusterSize % 2;
                     }),
      Needs::Clusters);
  add("wide-cluster",
      s.cluster && anyRun([](Run run) { return run.clusterSize >= 8; }),
      Needs::Clusters);
  add("grid-of-several-rows", s.grid && anyRun([](Run run) {
                                return run.clusterSize > 1 && run.rows > 1;
                              }));
  add("grid-of-one-block",
      s.grid && anyRun([](Run run) { return run.clusterSize == 1; }));
  add("grid-with-bracket", s.grid && s.method == SelectMethod::Bracket);
  bool longSort = s.longSorts && any(Sort, [](const Node &) { return true; });
  add("long-sort", longSort && !s.grid);
  add("long-sort-on-grid", longSort && s.grid);
  add("long-sort-in-little-room", longSort && s.sortCapacity <= 4);
  for (int loads : {1, 2, 4})
    add("loads-" + std::to_string(loads), s.loads == loads);
  add("capacity-0", s.capacity == 0);
  add("sort-capacity-0", s.sortCapacity == 0);
  add("cap-0", anyRun([](Run run) { return run.capacityCap == 0; }));
  add("hostile-estimates", s.hostileEstimates);
  add("true-estimates", !s.hostileEstimates);
  add("ptx", experiment.alsoPtx);
}

void Survey::addElements() {
  using enum ElementType;
  auto has = [&](Op first, Op last, ElementType type) {
    return anyArgument(first, last, [&](const Node &node) {
      return node.results[0].type.inMemory() == type;
    });
  };
  for (ElementType type :
       {F8E4M3, F8E5M2, F16, BF16, F32, F64, I8, I16, I32, I64, U8, U16})
    add("reads-" + spell(type), has(Input, Updated, type));
  for (ElementType type : {F8E4M3, F8E5M2, I8, I16, U8, U16})
    add("writes-" + spell(type), has(Updated, Output, type));
  add("strided", anyArgument(Input, Updated,
                             [](const Node &node) { return node.a != 0; }));
}

void Survey::addStructures() {
  auto nests = [&](Op firstOuter, Op lastOuter, Op first, Op last) {
    return std::ranges::any_of(executed, [&](const Node *outer) {
      return isAmong(outer->op, firstOuter, lastOuter) &&
             contains(*outer, [&](const Node &node) {
               return isAmong(node.op, first, last) &&
                      (isAmong(node.op, Element, Find) ||
                       executed.contains(&node));
             });
    });
  };
  add("entry-reads-table", nests(Map, Sort, Element, Element));
  add("entry-searches-table", nests(Map, Sort, Find, Find));
  add("entry-gathers-at-shifted-index", any(Map, [&](const Node &map) {
        return baseOf(map.operands[0]).op == Load &&
               contains(map, [&](const Node &node) {
                 return node.op == Gather &&
                        isShifted(node.operands[2],
                                  map.regions[0].arguments[1]);
               });
      }));
  add("two-usual-cases",
      any(When, [](const Node &node) { return node.a != 0; }));
  add("two-usual-results",
      any(Choose, [](const Node &node) { return node.a != 0; }));
  add("table-in-branch", nests(When, Choose, Tabulate, Ranking));
  add("table-in-loop", nests(Loop, Loop, Tabulate, Ranking));
  add("segments-in-loop", nests(Loop, Loop, Segments, Segments));
  add("reach-in-branch-or-loop", nests(When, Loop, Reach, Reach));
  auto hasRunTimeSize = [&](const Node &node) {
    return node.operands.size() > 3 &&
           definitionOf(node.operands[3]).op != Constant;
  };
  add("run-time-segments", any(Segments, hasRunTimeSize));
  add("run-time-expansion", any(Expand, hasRunTimeSize));
  bool groups = any(Group, [](const Node &) { return true; });
  add("groups-on-grid", groups && schedule.grid);
  add("groups-on-cluster", groups && schedule.cluster, Needs::Clusters);
  add("groups-with-heads",
      any(Group, [](const Node &node) { return node.b > 0; }));
}

static bool hasWideKey(const Node &node) {
  return node.regions[0].yields[0].type.bits > 64;
}

/// The schedule's method is for selections from a row, with a bound on their n.
bool Survey::followsMethod(const Node &selection) const {
  const Node &n = definitionOf(selection.operands[1]);
  return baseOf(selection.operands[0]).op == Load && !hasWideKey(selection) &&
         (selection.op == Ranking || n.op == Constant ||
          (n.op == Min && definitionOf(n.operands[1]).op == Constant));
}

void Survey::addSelections() {
  for (Op op : {Best, Ranking, Kth})
    for (auto [name, method] : kMethods)
      add(nameOf(op) + std::string("-by-") + name,
          schedule.method == method &&
              any(op, [&](const Node &node) { return followsMethod(node); }));
  add("appended-best", any(Append, [&](const Node &node) {
        const Node &source = definitionOf(node.operands[1]);
        return source.op == Best && followsMethod(source);
      }));
  add("several-ranks", any(Kth, [&](const Node &node) {
        return node.operands.size() > 2 && followsMethod(node);
      }));
  add("wide-key", any(Best, hasWideKey) || any(Ranking, hasWideKey) ||
                      any(Sort, hasWideKey));
}

void Survey::addScreens() {
  auto isCapped = [&](const Node &consumer, Op with = AtMost) {
    const Node &map = definitionOf(consumer.operands[0]);
    auto has = [&](Op op) {
      return contains(map, [&](const Node &node) { return node.op == op; });
    };
    return map.op == Map && baseOf(map.operands[0]).op == Load && has(AtMost) &&
           has(with);
  };
  auto anyCapped = [&](std::initializer_list<Op> consumers, Op with = AtMost) {
    return std::ranges::any_of(consumers, [&](Op op) {
      return any(op, [&](const Node &node) { return isCapped(node, with); });
    });
  };
  auto all = {Filter, CountByEstimate, Best, BestByEstimate, Ranking, Kth};
  add("capped-filter", anyCapped({Filter}));
  add("capped-selection", anyCapped({Best, Ranking, Kth}));
  add("capped-estimate", anyCapped({BestByEstimate, CountByEstimate}));
  add("capped-with-search", anyCapped(all, Find));
  add("capped-on-cluster", anyCapped(all) && schedule.cluster, Needs::Clusters);
  add("mask-bits", any(Map, [&](const Node &map) {
        return contains(map, [&](const Node &node) {
          return node.op == Gather &&
                 definitionOf(node.operands[0]).b == kWordShift;
        });
      }));
}

bool Survey::isComputedFromReach(Value scalar, int depth) const {
  const Node &node = definitionOf(scalar);
  if (node.op == Reach)
    return scalar.id == node.results[2].id;
  return depth > 0 && isAmong(node.op, Negate, Rank) &&
         std::ranges::any_of(node.operands, [&](Value operand) {
           return isComputedFromReach(operand, depth - 1);
         });
}

void Survey::addTotals() {
  for (Op op : {Sum, Minimum, Maximum})
    for (bool ofFloats : {false, true})
      add(nameOf(op) + std::string(ofFloats ? "-of-floats" : "-of-integers"),
          any(op, [&](const Node &node) {
            return node.results[0].type.isFloat() == ofFloats;
          }));
  auto isWide = [](const Node &node) {
    return node.results[0].type == Type{Kind::Float, 64};
  };
  add("adds-doubles", any(Sum, isWide) || any(Mean, isWide));

  auto isDependent = [&](const Node &node) {
    return isComputedFromReach(node.operands[1]);
  };
  add("dependent-reach", any(Reach, isDependent));
  add("dependent-prefix", any(Prefix, isDependent));
  add("running-total-of-row", any(RunningTotal, [&](const Node &node) {
        return baseOf(node.operands[0]).op == Load;
      }));
  add("running-total-by-index", any(RunningTotal, [&](const Node &node) {
        const Block &key = node.regions[0];
        const Node &last = definitionOf(key.yields[0]);
        return baseOf(node.operands[0]).op == Range && last.op == Reinterpret &&
               last.operands[0].id == key.arguments[1].id;
      }));
}

void Survey::addUpdates() {
  auto isUpdate = [&](const Node &store) {
    return definitionOf(store.operands[0]).op == Updated;
  };
  int updates = count(Store, isUpdate);
  add("several-updates", updates > 1);
  add("update-beside-sort",
      updates > 0 && any(Sort, [](const Node &) { return true; }));
  add("update-on-grid", updates > 0 && schedule.grid);
  add("update-on-cluster", updates > 0 && schedule.cluster, Needs::Clusters);
  add("update-from-overflowing-buffer",
      anyRun([](Run run) { return run.capacityCap == 0; }) &&
          any(Store, [&](const Node &store) {
            return isUpdate(store) &&
                   isAmong(baseOf(store.operands[1]).op, Best, CompactFew);
          }));
}

std::vector<Trait> fuzz::findTraits(const Experiment &experiment,
                                    const Executed &executed) {
  return Survey(experiment, executed).traits;
}
