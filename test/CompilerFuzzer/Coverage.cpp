// Lists the kinds of schedule and input that a run must reach.

#include "Coverage.h"

#include <algorithm>
#include <ostream>

using namespace topk;
using namespace topk::fuzz;

namespace {
enum class Needs { Nothing, Clusters, SharedFences };

struct Trait {
  const char *name;
  bool present;
  Needs needs = Needs::Nothing;
};
} // namespace

/// Whether `test` holds for a node in the block, at any depth.
static bool anyNode(const Block &block,
                    const std::function<bool(const Node &)> &test) {
  return std::ranges::any_of(block.nodes, [&](const Node &node) {
    return test(node) ||
           std::ranges::any_of(node.regions, [&](const Block &region) {
             return anyNode(region, test);
           });
  });
}

static auto findTraits(const Experiment &experiment) {
  const Schedule &s = experiment.schedule;
  auto anyRun = [&](auto test) {
    return std::ranges::any_of(experiment.runs, test);
  };
  auto anyInput = [&](auto test) {
    return std::ranges::any_of(experiment.program.body.nodes, [&](auto &node) {
      return isAmong(node.op, Op::Input, Op::Updated) && test(node);
    });
  };
  auto reads = [&](ElementType type) {
    return anyInput([&](const Node &node) {
      return node.results[0].type.inMemory() == type;
    });
  };
  const Block &body = experiment.program.body;
  auto writes = [&](ElementType type) {
    return anyNode(body, [&](const Node &node) {
      return node.op == Op::Output && node.results[0].type.stored == type;
    });
  };
  auto hasRunTimeSize = [&](Op op) {
    return anyNode(body, [&](const Node &node) {
      return node.op == op && node.operands.size() > 3;
    });
  };
  auto updated = std::ranges::find(body.nodes, Op::Updated, &Node::op);
  auto updates = std::ranges::count_if(body.nodes, [&](const Node &node) {
    return updated != body.nodes.end() && node.op == Op::Store &&
           node.operands[0].id == updated->results[0].id;
  });
  bool sorts = std::ranges::count(body.nodes, Op::Sort, &Node::op) != 0;
  auto nests = [&](Op firstOuter, Op lastOuter, Op first, Op last) {
    return anyNode(body, [&](const Node &outer) {
      return isAmong(outer.op, firstOuter, lastOuter) &&
             anyNode({.nodes = {outer}}, [&](const Node &node) {
               return isAmong(node.op, first, last);
             });
    });
  };
  auto hasWideKey = [](const Node &node) {
    return (node.op == Op::Best || node.op == Op::Ranking ||
            node.op == Op::Sort) &&
           node.regions[0].yields[0].type.bits == 128;
  };
  bool light = experiment.target.sharedFences;
  return std::to_array<Trait>(
      {{"one-warp", s.threads == 32},
       {"several-warps", s.threads > 32 && !s.cluster},
       {"shared-block", s.rowsPerBlock > 1},
       {"registers", s.registers},
       {"full-fences", s.cluster && !light, Needs::Clusters},
       {"shared-fences", s.cluster && light, Needs::SharedFences},
       {"odd-cluster", anyRun([](Run run) {
          return run.clusterSize > 1 && run.clusterSize % 2;
        }),
        Needs::Clusters},
       {"wide-cluster", anyRun([](Run run) { return run.clusterSize >= 8; }),
        Needs::Clusters},
       {"loads-1", s.loads == 1},
       {"loads-2", s.loads == 2},
       {"loads-4", s.loads == 4},
       {"capacity-0", s.capacity == 0},
       {"sort-capacity-0", s.sortCapacity == 0},
       {"cap-0", anyRun([](Run run) { return run.capacityCap == 0; })},
       {"hostile-estimates", s.hostileEstimates},
       {"true-estimates", !s.hostileEstimates},
       {"guess", s.method == SelectMethod::Guess},
       {"bracket", s.method == SelectMethod::Bracket},
       {"histogram", s.method == SelectMethod::Histogram},
       {"rank", s.method == SelectMethod::Rank},
       {"radix", s.method == SelectMethod::Radix},
       {"wide-key", anyNode(body, hasWideKey)},
       {"entry-reads-table",
        nests(Op::Map, Op::Sort, Op::Element, Op::Element)},
       {"table-in-branch",
        nests(Op::When, Op::Choose, Op::Tabulate, Op::Ranking)},
       {"table-in-loop", nests(Op::Loop, Op::Loop, Op::Tabulate, Op::Ranking)},
       {"segments-in-loop",
        nests(Op::Loop, Op::Loop, Op::Segments, Op::Segments)},
       {"run-time-segments", hasRunTimeSize(Op::Segments)},
       {"run-time-expansion", hasRunTimeSize(Op::Expand)},
       {"several-updates", updates > 1},
       {"update-beside-sort", updates > 0 && sorts},
       {"update-on-cluster", updates > 0 && s.cluster, Needs::Clusters},
       {"ptx", experiment.alsoPtx},
       {"strided", anyInput([](const Node &node) { return node.a != 0; })},
       {"f16", reads(ElementType::F16)},
       {"bf16", reads(ElementType::BF16)},
       {"f32", reads(ElementType::F32)},
       {"f64", reads(ElementType::F64)},
       {"i32", reads(ElementType::I32)},
       {"i64", reads(ElementType::I64)},
       {"i8", reads(ElementType::I8)},
       {"i16", reads(ElementType::I16)},
       {"u8", reads(ElementType::U8)},
       {"u16", reads(ElementType::U16)},
       {"f8e4m3", reads(ElementType::F8E4M3)},
       {"f8e5m2", reads(ElementType::F8E5M2)},
       {"writes-8-bit-integers",
        writes(ElementType::I8) || writes(ElementType::U8)},
       {"writes-f8e4m3", writes(ElementType::F8E4M3)},
       {"writes-f8e5m2", writes(ElementType::F8E5M2)}});
}

void Coverage::add(const Experiment &experiment, const DeviceLimits &limits,
                   const std::bitset<kOps> &executed) {
  ++programs;
  hasClusters = limits.maxClusterSize > 1;
  hasSharedFences = hasClusters && limits.target.sharedFences;
  for (const Run &run : experiment.runs) {
    ++launches;
    rows += run.rows;
  }
  for (int op = 0; op < kOps; ++op)
    ops[op] += executed[op];
  std::array<Trait, kTraits> found = findTraits(experiment);
  for (int i = 0; i < kTraits; ++i)
    traits[i] += found[i].present;
}

bool Coverage::report(std::ostream &stream) const {
  std::string missing;
  auto print = [&](const char *name, int64_t count, bool possible) {
    stream << ' ' << name << '=' << count;
    if (count == 0 && possible)
      missing += std::string(" ") + name;
  };
  stream << "programs that executed each op:";
  for (int op = 0; op < kOps; ++op)
    print(nameOf(static_cast<Op>(op)), ops[op], true);
  stream << "\nprograms with each trait:";
  std::array<Trait, kTraits> all = findTraits({});
  for (int i = 0; i < kTraits; ++i)
    print(
        all[i].name, traits[i],
        all[i].needs == Needs::Nothing ||
            (all[i].needs == Needs::Clusters ? hasClusters : hasSharedFences));
  stream << '\n'
         << programs << " programs, " << launches << " launches and " << rows
         << " rows agreed; " << tooLarge
         << " programs needed too much shared memory\n";
  if (!missing.empty())
    stream << "error: never exercised:" << missing << '\n';
  return missing.empty();
}
