// Lets the benchmark's Python launch selections and other programs, under any
// plan. The structs are mirrored in ours.py.

#include "CudaDevice.h"
#include "ProgramRunner.h"

#include <exception>
#include <map>
#include <string>

using namespace topk;

namespace {
struct Request {
  SelectArguments arguments;
  ElementType scoreType;
  Order order;
  /// The cap on every buffer, or -1 for none.
  int32_t capacity;
  /// With no threads, the planner chooses.
  Choice choice;
};

static_assert(kSelectMatrices == 16, "ours.py mirrors SelectArguments");

/// Each field that is 0 is left to the planner; `threads` stands for all of the
/// first six.
struct KernelPlan {
  int32_t threads, loads, residentBlocks, rowsPerBlock, registers, clusterSize;
  int32_t capacity, sortCapacity;
};
} // namespace

static Device &getDevice() {
  // It is never destroyed, as the driver may be gone by the time it would be.
  static Device *const device = createCudaDevice().release();
  return *device;
}

/// Returns null, or what went wrong.
template <typename Function>
static const char *guarded(Function function) {
  static thread_local std::string error;
  try {
    function();
    return nullptr;
  } catch (const std::exception &exception) {
    error = exception.what();
    return error.c_str();
  }
}

extern "C" TOPK_EXPORT const char *topk_bench_select(const Request &request,
                                                     Stream stream) {
  return guarded([&] {
    static auto *const selector = new Selector(getDevice());
    const SelectArguments &arguments = request.arguments;
    SelectOptions options{.scoreType = request.scoreType,
                          .order = request.order};
    Overrides overrides;
    if (request.capacity >= 0)
      overrides.capacity = request.capacity;
    if (request.choice.threads != 0)
      overrides.plan =
          completePlan(request.choice, options,
                       {arguments.scores.rows, arguments.scores.columns,
                        arguments.indices.columns},
                       getDevice().limits());
    selector->select(options, arguments, stream, overrides);
  });
}

/// `program` is a shipped program's name, or else the lines of a saved one.
static ProgramRunner &getRunner(const std::string &program) {
  static auto &runners = *new std::map<std::string, ProgramRunner>;
  if (auto known = runners.find(program); known != runners.end())
    return known->second;
  ProgramSource source = SavedProgram{program};
  if (program.find('\n') == std::string::npos)
    source = parseProgramName(program);
  return runners.try_emplace(program, getDevice(), source).first->second;
}

/// Leaves the plan that it took in `request`. One thread may call it.
extern "C" TOPK_EXPORT const char *
topk_bench_launch(const char *program, const topk_argument *arguments,
                  size_t count, KernelPlan &request, Stream stream) {
  return guarded([&] {
    ProgramRunner &runner = getRunner(program);
    Shape shape = runner.shapeOf({arguments, count});
    DeviceLimits limits = getDevice().limits();
    Plan plan = planKernel(runner.signature(), shape, limits);
    if (request.threads != 0)
      plan = completeKernelPlan(
          {request.registers ? SelectMethod::Rank : SelectMethod::Guess,
           request.threads, request.loads, request.residentBlocks,
           request.rowsPerBlock, request.registers, request.clusterSize},
          runner.signature(), shape, limits);
    Schedule &schedule = plan.schedule;
    if (request.capacity != 0)
      schedule.capacity = request.capacity;
    if (request.sortCapacity != 0)
      schedule.sortCapacity = request.sortCapacity;
    request = {schedule.threads,        schedule.loads,
               schedule.residentBlocks, schedule.rowsPerBlock,
               schedule.registers,      plan.clusterSize,
               schedule.capacity,       schedule.sortCapacity};
    runner.launch({arguments, count}, stream, {.plan = plan});
  });
}
