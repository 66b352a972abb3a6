// Lets the benchmark's Python launch selections, under any plan. The structs
// are mirrored in ours.py.

#include "CudaDevice.h"
#include "Selector.h"

#include <exception>
#include <string>

using namespace topk;

namespace {
struct FlatPlan {
  int32_t threads, loads, capacity, sortCapacity, residentBlocks, clusterSize;
};

struct Request {
  SelectArguments arguments;
  ElementType scoreType;
  Order order;
  /// The cap on every buffer, or -1 for none.
  int32_t capacity;
  /// With no threads, the planner chooses.
  FlatPlan plan;
};
} // namespace

static Device &getDevice() {
  // It is never destroyed, as the driver may be gone by the time it would be.
  static Device *const device = createCudaDevice().release();
  return *device;
}

/// Returns null, or what went wrong.
template <typename Function> static const char *guarded(Function function) {
  static std::string error;
  try {
    function();
    return nullptr;
  } catch (const std::exception &exception) {
    error = exception.what();
    return error.c_str();
  }
}

static SelectOptions getOptions(const Request &request) {
  return {.scoreType = request.scoreType, .order = request.order};
}

/// Fills in the plan that the planner would choose.
extern "C" TOPK_EXPORT const char *topk_bench_plan(Request &request) {
  return guarded([&] {
    const SelectArguments &arguments = request.arguments;
    auto [schedule, clusterSize] =
        planSelect(getOptions(request),
                   {arguments.scores.rows, arguments.scores.columns,
                    arguments.indices.columns},
                   getDevice().limits());
    request.plan = {schedule.threads,        schedule.loads,
                    schedule.capacity,       schedule.sortCapacity,
                    schedule.residentBlocks, clusterSize};
  });
}

extern "C" TOPK_EXPORT const char *topk_bench_select(const Request &request,
                                                     Stream stream) {
  return guarded([&] {
    static auto *const selector = new Selector(getDevice());
    Overrides overrides;
    if (request.capacity >= 0)
      overrides.capacity = request.capacity;
    if (const FlatPlan &plan = request.plan; plan.threads != 0)
      overrides.plan = {{plan.threads, plan.loads, plan.capacity,
                         plan.sortCapacity, plan.residentBlocks,
                         plan.clusterSize > 1},
                        plan.clusterSize};
    selector->select(getOptions(request), request.arguments, stream, overrides);
  });
}
