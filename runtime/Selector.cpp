// Takes a selection from its arguments to a launch.

#include "Selector.h"

#include "Launcher.h"
#include "SelectProgram.h"
#include "Validation.h"

using namespace topk;

void Selector::select(const SelectOptions &options,
                      const SelectArguments &arguments, Stream stream,
                      const Overrides &overrides) {
  validateArguments(options, arguments);
  int32_t capacity = validateCapacity(overrides.capacity);
  Shape shape = shapeOf(options, arguments);
  if (shape.rows == 0)
    return;
  Plan plan =
      overrides.plan ? *overrides.plan : planSelect(options, shape, limits);
  validatePlan(plan, shape.rows, limits);

  KernelFamily family = selectFamily(specialize(options, arguments));
  launchKernel(device, *kernels.get(device, family, plan).loaded, family.name,
               {countBlocks(plan, shape.rows), plan.clusterSize,
                KernelArguments(options, arguments, capacity), stream},
               settings);
}
