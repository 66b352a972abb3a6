#include "Mutant.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace topk::mutation;

std::string Mutant::applyTo(const Listing &listing) const {
  return listing.print([&](const Line &other) {
    return &other == line ? replacement : other.text.str();
  });
}

static bool isCapacity(const Line *line) {
  return line &&
         (line->op == "simt.capacity_limit" ||
          (line->op == "arith.minui" && isCapacity(line->definitions[0])));
}

/// Whether it takes the lesser of a bound and the width of a row.
static bool clampsToRow(const Line &line) {
  const Line *op = &line;
  for (auto [name, operand] :
       {std::pair("arith.minsi", 1), {"arith.extui", 0}, {"arith.select", 1}})
    op = op && op->op == name ? op->definitions[operand] : nullptr;
  return op && op->op == "topk.columns";
}

/// Each end of a window is raised to a least value, and then clamped to the
/// row.
static bool isWindowClamp(const Line &line) {
  const Line *next = &line + 1;
  return clampsToRow(line) || (line.op == "arith.maxsi" && clampsToRow(*next) &&
                               next->definitions[0] == &line);
}

/// A test that something is too large only counts overflows for the trace.
static bool isCapacityGuard(const Line &line) {
  return (line.text.contains("arith.cmpi ult") ||
          line.text.contains("arith.cmpi ule")) &&
         isCapacity(line.definitions[1]);
}

std::vector<Mutant> topk::mutation::findMutants(const Listing &listing) {
  std::vector<Mutant> mutants;
  for (const Line &line : listing.lines()) {
    auto add = [&](Kind kind, std::string replacement) {
      mutants.push_back({kind, &line, std::move(replacement)});
    };
    auto keepFirstOperand = [&](StringRef type) -> std::string {
      return formatv("{0} = {1} {2}, {2} : {3}", line.result, line.op,
                     line.operands[0], type);
    };
    if (line.op == "simt.barrier")
      add(line.text.contains("team") ? Kind::ClusterBarrier
                                     : Kind::BlockBarrier,
          "");
    if (line.text == "simt.barrier team")
      add(Kind::ClusterFence, "simt.barrier team light");
    if (line.text == "simt.leader split_barrier {")
      add(Kind::ClusterBarrier, "simt.leader {");
    if (isWindowClamp(line))
      add(Kind::WindowClamp, keepFirstOperand("i64"));
    if (line.op == "arith.minui" && isCapacity(&line))
      add(Kind::BufferSize, keepFirstOperand("i32"));
    if (isCapacityGuard(line))
      add(Kind::CapacityGuard, (line.result + " = arith.constant true").str());
  }
  return mutants;
}

static std::string makeProbe(const Mutant &mutant, size_t index) {
  const Line &line = *mutant.line;
  std::string probe = formatv(
      " %row{0} = arith.constant {0} : i32 %column{0} = arith.constant 0 : i32"
      " %one{0} = arith.constant 1 : i32 simt.global_store exclusive %one{0},"
      " %probes[%row{0}, %column{0}] : !topk.matrix<i32> ",
      index);
  if (!line.result.empty()) {
    // It runs the mutant's op beside the original, under another name.
    StringRef mutated = StringRef(mutant.replacement).split(" = ").second;
    StringRef type = mutant.kind == Kind::CapacityGuard
                         ? "i1"
                         : line.text.rsplit(": ").second;
    probe = formatv(" %mutated{0} = {1} %differs{0} = arith.cmpi ne,"
                    " %mutated{0}, {2} : {3} scf.if %differs{0} {{{4}} ",
                    index, mutated, line.result, type, probe);
  }
  if (!line.isWithin("simt.step"))
    probe = formatv(" simt.step (%thread{0}: i32) {{{1} simt.yield }", index,
                    probe);
  return probe;
}

std::string topk::mutation::addProbes(const Listing &listing,
                                      ArrayRef<Mutant> mutants) {
  return listing.print([&](const Line &line) {
    std::string text = line.text.str();
    if (&line == &listing.kernel())
      text += R"(%probes: !topk.matrix<i32> as "probes"[?, 1],)";
    for (auto [index, mutant] : enumerate(mutants))
      if (mutant.line == &line)
        text += makeProbe(mutant, index);
    return text;
  });
}
