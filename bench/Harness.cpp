// Lets the benchmark's Python launch a program under any plan.

#include "CudaDevice.h"
#include "Dispatcher.h"
#include "NamedArguments.h"
#include "Planner.h"

using namespace topk;

/// Returns null, or what went wrong. Without a choice, the planner chooses.
extern "C" TOPK_EXPORT const char *
topk_bench_launch(const char *program, const topk_argument *arguments,
                  size_t count, const Choice *choice, int32_t capacity,
                  Stream stream) {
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
    if (choice)
      plan = completePlan(*choice, binder.signature, binding.shape(),
                          device.limits());
    Dispatcher(executor, name, plan).launch(binding, stream, capacity);
    return nullptr;
  } catch (const std::exception &exception) {
    error = exception.what();
    return error.c_str();
  }
}
