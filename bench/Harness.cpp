// Lets the benchmark's Python launch a program under any plan.

#include "CudaDevice.h"
#include "Dispatcher.h"
#include "NamedArguments.h"
#include "Planner.h"

using namespace topk;

/// A choice, and capacities in place of the planner's unless they are negative.
struct Override {
  Choice choice;
  int32_t capacity, sortCapacity, longSorts;
};

/// Returns null, or what went wrong. Without an override, the planner chooses.
extern "C" TOPK_EXPORT const char *
topk_bench_launch(const char *program, const topk_argument *arguments,
                  size_t count, const Override *wanted, int32_t capacity,
                  Stream stream, void *(*getWorkspace)(size_t)) {
  static thread_local std::string error;
  try {
    // They are never destroyed, as the driver may be gone by then.
    static Device &device = *createCudaDevice().release();
    static const auto &executor =
        *new std::shared_ptr(std::make_shared<Executor>(device));

    ProgramName name = parseProgramName(program);
    Binder binder(executor->describe(name));
    Binding binding = bindByName(binder, {arguments, count});
    std::optional<Plan> plan;
    if (wanted) {
      plan = completePlan(wanted->choice, binder.signature, binding.shape(),
                          device.limits(), Workspace::Yes);
      auto replace = [](auto &field, int32_t value) {
        field = value < 0 ? field : value;
      };
      replace(plan->schedule.capacity, wanted->capacity);
      replace(plan->schedule.sortCapacity, wanted->sortCapacity);
      replace(plan->schedule.longSorts, wanted->longSorts);
    }
    Dispatcher(executor, name, plan)
        .launch(binding, stream, capacity, getWorkspace);
    return nullptr;
  } catch (const std::exception &exception) {
    error = exception.what();
    return error.c_str();
  }
}
