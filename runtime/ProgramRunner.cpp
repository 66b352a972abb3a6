#include "ProgramRunner.h"

#include "Binding.h"
#include "Launcher.h"
#include "Validation.h"

using namespace topk;

ProgramRunner::ProgramRunner(Device &device, const ProgramSource &source,
                             const Settings &settings)
    : device(device), limits(device.limits()), settings(settings),
      kernels(settings), described(kernels.describe(source)),
      planned(programFamily(source, described)),
      overridden(programFamily(source, described, Fallback::No)) {}

Shape ProgramRunner::shapeOf(std::span<const topk_argument> arguments) const {
  return Binding(described, arguments, kNoCapacityCap).shape();
}

void ProgramRunner::launch(std::span<const topk_argument> arguments,
                           Stream stream, const Overrides &overrides) {
  Binding binding(described, arguments, validateCapacity(overrides.capacity));
  const Shape &shape = binding.shape();
  if (shape.rows == 0)
    return;
  Plan plan =
      overrides.plan ? *overrides.plan : planKernel(described, shape, limits);
  validatePlan(plan, shape.rows, limits);

  const KernelFamily &family = overrides.plan ? overridden : planned;
  const StoredKernel &kernel = kernels.get(device, family, plan);
  plan = asCompiled(plan, kernel.traits);
  launchKernel(device, *kernel.loaded, family.name,
               {countBlocks(plan, shape.rows), plan.clusterSize,
                binding.arguments(), stream},
               settings);
}
