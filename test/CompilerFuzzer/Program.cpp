// Walks, prunes and prints programs.

#include "Program.h"

#include "topk/Support/Spelling.h"

#include <algorithm>
#include <ostream>

using namespace topk;
using namespace topk::fuzz;

ElementType Type::element() const {
  using enum ElementType;
  if (!isFloat())
    return bits == 32 ? I32 : I64;
  if (bits == 16)
    return brain ? BF16 : F16;
  return bits == 32 ? F32 : F64;
}

Type Type::promoted() const { return isFloat() && bits == 16 ? kF32 : *this; }

const char *fuzz::nameOf(Op op) {
#define TOPK_FUZZ_NAME(name) #name,
  constexpr const char *kNames[] = {TOPK_FUZZ_OPS(TOPK_FUZZ_NAME)};
#undef TOPK_FUZZ_NAME
  return kNames[static_cast<int>(op)];
}

Type fuzz::commonType(const Values &operands) {
  return std::ranges::max(operands, {}, [](Value x) { return x.type.bits; })
      .type.promoted();
}

void fuzz::forEachBlock(Block &block,
                        const std::function<void(Block &)> &visit) {
  visit(block);
  for (Node &node : block.nodes)
    for (Block &region : node.regions)
      forEachBlock(region, visit);
}

static bool hasEffects(const Node &node) {
  return isAmong(node.op, Op::Sink, Op::Note) ||
         std::ranges::any_of(node.regions, [](const Block &region) {
           return std::ranges::any_of(region.nodes, hasEffects);
         });
}

static void prune(Block &block, std::vector<bool> &live) {
  for (Value yielded : block.yields)
    live[yielded.id] = true;
  for (auto node = block.nodes.end(); node != block.nodes.begin();) {
    --node;
    // A program needs a matrix, even if it does nothing.
    if (node->op != Op::Input && !hasEffects(*node) &&
        std::ranges::none_of(node->results,
                             [&](Value x) -> bool { return live[x.id]; })) {
      node = block.nodes.erase(node);
      continue;
    }
    for (Value operand : node->operands)
      live[operand.id] = true;
    for (Block &region : node->regions)
      prune(region, live);
  }
}

void fuzz::removeDeadNodes(Program &program) {
  std::vector<bool> live(program.values);
  prune(program.body, live);
}

static void printValues(std::ostream &stream, const Values &values,
                        bool withTypes) {
  for (const Value &value : values) {
    stream << (&value == values.data() ? "v" : ", v") << value.id;
    if (withTypes)
      stream << ": " << (value.type.brain ? "b" : "")
             << "uiuf"[static_cast<int>(value.type.kind)] << value.type.bits
             << (value.type.stored ? " in " + spell(*value.type.stored) : "");
  }
}

static void printBlock(std::ostream &stream, const Block &block, int depth) {
  std::string indent(2 * static_cast<size_t>(depth), ' ');
  for (const Node &node : block.nodes) {
    stream << indent;
    printValues(stream, node.results, true);
    stream << (node.results.empty() ? "" : " = ") << nameOf(node.op) << '(';
    printValues(stream, node.operands, false);
    stream << ')';
    if (node.a != 0 || node.op == Op::Constant)
      stream << " a=" << node.a;
    if (node.b != 0)
      stream << " b=" << node.b;
    for (const Block &region : node.regions) {
      stream << " { ";
      printValues(stream, region.arguments, true);
      stream << '\n';
      printBlock(stream, region, depth + 1);
      stream << indent << '}';
    }
    stream << '\n';
  }
  if (block.yields.empty())
    return;
  stream << indent << "yield ";
  printValues(stream, block.yields, false);
  stream << '\n';
}

std::ostream &fuzz::operator<<(std::ostream &stream, const Program &program) {
  printBlock(stream, program.body, 1);
  return stream;
}
