#include "SelectProgram.h"

#include "Companions.h"
#include "Validation.h"
#include "topk/Support/Spelling.h"

using namespace topk;

SelectOptions topk::specialize(SelectOptions options,
                               const SelectArguments &arguments) {
  options.windows = !isEmpty(arguments.starts) || !isEmpty(arguments.limits);
  options.values = !isEmpty(arguments.values);
  options.reports = !isEmpty(arguments.counts) || !isEmpty(arguments.trace);
  return options;
}

static ProgramName nameOf(const SelectOptions &options) {
  // The name keys the kernels, so a new option must not be left out. This stops
  // compiling when there is one.
  const auto &[scoreType, boundType, indexType, largest, nan, ties, order,
               limitsAreEnds, relativeIndices, stridedColumns, kthScore, nextN,
               divisor, ks, offsets, table, tableRows, tableStarts, tails,
               tableRowsAreBounds, pageSize, poolSize, rawIndices, mask,
               windows, values, reports] = options;
  ProgramName name{"select"};
  auto add = [&](const std::string &option, bool set,
                 const std::string &value = "yes") {
    if (set)
      name.options.emplace(option, value);
  };
  add("score_type", scoreType != ElementType::F32, spell(scoreType));
  add("bound_type", boundType != ElementType::I32, spell(boundType));
  add("index_type", indexType != ElementType::I32, spell(indexType));
  add("order", order != Order::Any, order == Order::Index ? "index" : "value");
  add("smallest", !largest);
  add("nan_low", nan == NanOrder::Low);
  add("ties_high", ties == Ties::High);
  add("limits_are_ends", limitsAreEnds);
  add("relative_indices", relativeIndices);
  add("strided_columns", stridedColumns);
  add("windows", windows);
  add("values", values);
  add("reports", reports);
  add("kth_score", kthScore);
  add("next_n", nextN != 1, std::to_string(nextN));
  add("divisor", divisor != 1, std::to_string(divisor));
  for (const IntegerInput &input : kIntegerInputs)
    add(std::string(input.name) + "_type",
        options.*input.type != Integers::None,
        spell(elementType(options.*input.type)));
  add("table_rows_are_bounds", tableRowsAreBounds);
  add("page_size", pageSize != 1, std::to_string(pageSize));
  add("pool_size", poolSize != 1, std::to_string(poolSize));
  add("raw_indices", rawIndices);
  add("mask", mask != Mask::None);
  add("renormalize", mask == Mask::Renormalize);
  return name;
}

/// Calls `visit` with the name and the value of each of a kernel's arguments.
template <typename Visit>
static void forEachArgument(const SelectOptions &options,
                            const SelectArguments &arguments, int32_t capacity,
                            Visit visit) {
  auto input = [&](const char *name, const MatrixRef &matrix,
                   ElementType type) {
    visit(name, MatrixArgument{matrix, byteSize(type), /*writable=*/false});
  };
  auto output = [&](const char *name, const MatrixRef &matrix,
                    ElementType type) {
    visit(name, MatrixArgument{matrix, byteSize(type), /*writable=*/true});
  };
  input("scores", arguments.scores, options.scoreType);
  input("starts", arguments.starts, options.boundType);
  input("limits", arguments.limits, options.boundType);
  output("indices", arguments.indices, options.indexType);
  output("values", arguments.values, options.scoreType);
  output("counts", arguments.counts, ElementType::I32);
  output("kth", arguments.kth, options.scoreType);
  output("trace", arguments.trace, ElementType::I32);
  visit("pad_index", arguments.padIndex);
  for (const auto &[name, type, matrix] : kIntegerInputs)
    if (options.*type != Integers::None)
      input(name, arguments.*matrix, elementType(options.*type));
  if (options.rawIndices)
    output("raw_indices", arguments.rawIndices, options.indexType);
  if (options.mask != Mask::None)
    output("masked", arguments.masked, options.scoreType);
  visit("capacity", capacity);
  visit("rows", arguments.scores.rows);
}

KernelFamily topk::selectFamily(const SelectOptions &options) {
  validateOptions(options);
  std::vector<std::string> names;
  forEachArgument(options, {}, 0, [&](const char *name, const auto &) {
    names.emplace_back(name);
  });
  return {nameOf(options), std::move(names),
          [options](const ShapeRange &shapes, const DeviceLimits &limits) {
            return planSelectRange(options, shapes, limits);
          },
          [options](const Plan &plan, const Target &target, Stage stage) {
            return compileSelect(options, {target, plan.schedule, stage});
          }};
}

KernelArguments::KernelArguments(const SelectOptions &options,
                                 const SelectArguments &arguments,
                                 int32_t capacity) {
  forEachArgument(
      options, arguments, capacity,
      [&](const char *, const auto &value) { list[count++] = value; });
}
