// `topk explain`: plans and compiles a kernel without running it.

#include "Bundle.h"
#include "Commands.h"
#include "CpuDevice.h"
#include "CudaDevice.h"
#include "Field.h"
#include "Kernels.h"
#include "Planner.h"
#include "Settings.h"
#include "Spellings.h"
#include "Teams.h"
#include "Workspace.h"

using namespace topk;
using namespace topk::command;

static void printSelection(const SelectOptions &options, const Shape &shape,
                           const Plan &plan) {
  field("problem") << "the " << shape.k
                   << (options.largest ? " largest" : " smallest")
                   << " in each row of " << shape.rows << " x " << shape.columns
                   << ' ' << spell(options.scoreType) << '\n';
  field("ordering") << "order " << spell(kOrders, options.order) << ", ties "
                    << spell(kTies, options.ties) << ", NaN "
                    << spell(kNanOrders, options.nan) << '\n';
  field("method") << spell(kMethods, plan.schedule.method) << '\n';
}

static std::string spellExtent(const Extent &extent) {
  if (const auto *value = std::get_if<int32_t>(&extent))
    return std::to_string(*value);
  const auto *name = std::get_if<std::string>(&extent);
  return name ? *name : "any";
}

static void printProgram(const Kernels &kernels) {
  field("program") << labelOf(kernels.family.name) << '\n';
  for (const Parameter &parameter : kernels.family.signature.parameters) {
    field("  " + parameter.name)
        << spell(kRoles, parameter.role) << " of " << spell(parameter.type);
    if (parameter.role != Parameter::Role::Scalar)
      std::cout << ", " << spellExtent(parameter.rows) << " x "
                << spellExtent(parameter.columns)
                << (parameter.strided ? ", with any column stride" : "")
                << (parameter.optional ? ", optional" : "");
    std::cout << '\n';
  }
  field("shape") << toString(kernels.shapes) << '\n';
}

static void printSchedule(const Plan &plan, int32_t rows,
                          const DeviceLimits &limits, const Binary &binary) {
  const Schedule &schedule = plan.schedule;
  field("target") << spellArchitecture(limits.target.sm) << ", assuming "
                  << limits.multiprocessors << " multiprocessors\n";
  field("threads per row") << schedule.threads * plan.clusterSize
                           << (schedule.registers
                                   ? ", holding it in registers\n"
                                   : "\n");
  field("blocks per row") << plan.clusterSize
                          << (schedule.cluster ? ", as a cluster" : "")
                          << (schedule.grid ? ", in a cooperative launch\n"
                                            : "\n");
  int64_t blocks =
      int64_t{countBlocks(rows, schedule.rowsPerBlock)} * plan.clusterSize;
  field("grid") << blocks << (blocks == 1 ? " block of " : " blocks of ")
                << binary.threads << " threads\n";
  field("resident blocks") << schedule.residentBlocks
                           << " per multiprocessor, at least\n";
  if (schedule.method == SelectMethod::Network || schedule.threads < 32)
    field("loads in flight") << 4 * schedule.loads << " elements per thread\n";
  else
    field("loads in flight") << schedule.loads << " x 16 bytes per thread\n";
  field("candidate buffer") << "up to " << binary.capacity << " entries\n";
  if (binary.sortCapacity != 0)
    field("sort buffer") << "up to " << binary.sortCapacity
                         << (schedule.longSorts ? " entries at a time\n"
                                                : " entries\n");
  field("shared memory") << binary.sharedBytes << " of "
                         << limits.target.sharedBytes << " bytes per block\n";
  field("dependent launch") << (binary.dependentLaunch ? "yes\n" : "no\n");
  field("kernel") << binary.name << ", " << binary.code.size()
                  << " bytes of PTX\n";
}

static void printCpuSchedule(const Plan &plan, const DeviceLimits &limits,
                             const Binary &binary) {
  field("target") << limits.target.name() << ", with " << limits.multiprocessors
                  << (limits.multiprocessors == 1 ? " thread\n" : " threads\n");
  field("threads per row") << plan.clusterSize << '\n';
  field("batch") << "up to " << plan.schedule.loads * kSimdLanes
                 << " elements\n";
  field("candidate buffer") << "up to " << binary.capacity << " entries\n";
  field("kernel") << binary.name << '\n';
}

static DeviceLimits findLimits(const ExplainRequest &request) {
  if (request.cpu)
    return createCpu(readSettings().cpuThreads)->limits();
  return request.gpu ? createCudaDevice(*request.gpu, std::nullopt)->limits()
                     : typicalLimits(request.architecture);
}

void command::runExplain(const ExplainRequest &request) {
  DeviceLimits limits = findLimits(request);
  Kernels kernels = findKernels(request.subject);
  const Shape &shape = kernels.shapes.least;
  Plan plan =
      planKernel(kernels.family.signature, shape, limits, Workspace::Yes);
  if (plan.schedule.grid && !request.cpu)
    plan.clusterSize = countBlocksPerRow(plan.clusterSize, shape, limits);
  Binary binary = kernels.family.compile(plan.schedule, limits.target,
                                         request.emit.value_or(Stage::Ptx));
  if (request.emit) {
    std::cout << binary.code << (binary.code.ends_with('\n') ? "" : "\n");
    return;
  }
  if (request.subject.path || request.subject.program)
    printProgram(kernels);
  else
    printSelection(request.subject.options, shape, plan);
  if (request.cpu)
    printCpuSchedule(asCompiled(plan, binary), limits, binary);
  else
    printSchedule(asCompiled(plan, binary), shape.rows, limits, binary);
  if (size_t bytes =
          WorkspaceLayout(binary.workspace, shape.rows,
                          countSortedEntries(kernels.family.signature, shape))
              .bytes();
      bytes != 0 && !limits.providesWorkspace())
    field("workspace") << bytes << " bytes; a launch without one is slower\n";
  std::cout << '\n'
            << kernels.family
                   .compile(plan.schedule, limits.target, Stage::Remarks)
                   .code;
}
