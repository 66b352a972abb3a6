// Takes a selection from its arguments to a launch.

#include "Selector.h"

#include "Companions.h"
#include "Validation.h"
#include "topk/Support/Error.h"

#include <array>
#include <limits>
#include <string>

using namespace topk;

/// Lays the arguments out as SelectOptions and KernelABI.h describe.
static auto kernelArguments(const SelectOptions &options,
                            const SelectArguments &arguments,
                            int32_t capacity) {
  auto input = [](const MatrixRef &matrix, ElementType type) {
    return MatrixArgument{matrix, byteSize(type), /*writable=*/false};
  };
  auto output = [](const MatrixRef &matrix, ElementType type) {
    return MatrixArgument{matrix, byteSize(type), /*writable=*/true};
  };
  return std::to_array<Argument>({input(arguments.scores, options.scoreType),
                                  input(arguments.starts, options.boundType),
                                  input(arguments.limits, options.boundType),
                                  output(arguments.indices, options.indexType),
                                  output(arguments.values, options.scoreType),
                                  output(arguments.counts, ElementType::I32),
                                  output(arguments.kth, options.scoreType),
                                  output(arguments.trace, ElementType::I32),
                                  arguments.padIndex, capacity,
                                  arguments.scores.rows});
}

void Selector::select(const SelectOptions &options,
                      const SelectArguments &arguments, Stream stream,
                      const Overrides &overrides) {
  validateArguments(options, arguments);
  int32_t capacity =
      overrides.capacity.value_or(std::numeric_limits<int32_t>::max());
  if (capacity < 0)
    throw Error(ErrorKind::BadInput, "capacity must not be negative, but is " +
                                         std::to_string(capacity));

  Shape shape{arguments.scores.rows, arguments.scores.columns,
              arguments.indices.columns};
  if (shape.rows == 0)
    return;
  Plan plan =
      overrides.plan ? *overrides.plan : planSelect(options, shape, limits);
  validatePlan(plan, shape.rows, limits);

  auto parameters = kernelArguments(options, arguments, capacity);
  SelectOptions special = options;
  special.method = plan.method;
  special.windows = !isEmpty(arguments.starts) || !isEmpty(arguments.limits);
  special.values = !isEmpty(arguments.values);
  special.reports = !isEmpty(arguments.counts) || !isEmpty(arguments.trace);
  LoadedKernel &kernel = getKernel(special, plan.schedule);
  kernel.launch(
      {countBlocks(plan, shape.rows), plan.clusterSize, parameters, stream});
}

LoadedKernel &Selector::getKernel(const SelectOptions &options,
                                  const Schedule &schedule) {
  std::unique_lock cacheLock(cacheMutex);
  CachedKernel &cached = cache[{options, schedule}];
  cacheLock.unlock();

  std::scoped_lock lock(cached.mutex);
  if (!cached.kernel) {
    Stage stage =
        device.codeFormat() == CodeFormat::Ptx ? Stage::Ptx : Stage::Bitcode;
    cached.kernel =
        device.load(compileSelect(options, {limits.target, schedule, stage}));
  }
  return *cached.kernel;
}
