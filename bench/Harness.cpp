// Lets the benchmark's Python launch selections, under any plan. The structs
// are mirrored in ours.py.

#include "CudaDevice.h"
#include "Selector.h"

#include <exception>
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
