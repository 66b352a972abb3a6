#include "SelectProgram.h"

#include "Companions.h"

using namespace topk;

SelectOptions topk::specialize(SelectOptions options,
                               const SelectArguments &arguments) {
  options.windows = !isEmpty(arguments.starts) || !isEmpty(arguments.limits);
  options.values = !isEmpty(arguments.values);
  options.reports = !isEmpty(arguments.counts) || !isEmpty(arguments.trace);
  return options;
}

static const char *spell(ElementType type) {
  constexpr std::array kWords = {"f16", "bf16", "f32", "f64", "i32", "i64"};
  return kWords.at(static_cast<size_t>(type));
}

static ProgramName nameOf(const SelectOptions &options) {
  // The name keys the kernels, so a new option must not be left out. This stops
  // compiling when there is one.
  const auto &[scoreType, boundType, indexType, largest, nan, ties, order,
               limitsAreEnds, relativeIndices, stridedColumns, kthScore, method,
               windows, values, reports] = options;
  ProgramName name{"select"};
  auto add = [&](const char *option, bool set, const char *value = "yes") {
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
  return name;
}

KernelFamily topk::selectFamily(const SelectOptions &options) {
  return {nameOf(options),
          {kSelectArgumentNames.begin(), kSelectArgumentNames.end()},
          [options](const ShapeRange &shapes, const DeviceLimits &limits) {
            return planSelectRange(options, shapes, limits);
          },
          [options](const Plan &plan, const Target &target, Stage stage) {
            SelectOptions planned = options;
            planned.method = plan.method;
            return compileSelect(planned, {target, plan.schedule, stage});
          }};
}

std::array<Argument, kSelectArgumentNames.size()>
topk::kernelArguments(const SelectOptions &options,
                      const SelectArguments &arguments, int32_t capacity) {
  auto input = [](const MatrixRef &matrix, ElementType type) {
    return MatrixArgument{matrix, byteSize(type), /*writable=*/false};
  };
  auto output = [](const MatrixRef &matrix, ElementType type) {
    return MatrixArgument{matrix, byteSize(type), /*writable=*/true};
  };
  return {input(arguments.scores, options.scoreType),
          input(arguments.starts, options.boundType),
          input(arguments.limits, options.boundType),
          output(arguments.indices, options.indexType),
          output(arguments.values, options.scoreType),
          output(arguments.counts, ElementType::I32),
          output(arguments.kth, options.scoreType),
          output(arguments.trace, ElementType::I32),
          arguments.padIndex,
          capacity,
          arguments.scores.rows};
}
