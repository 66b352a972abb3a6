// Refuses a bad call before it reaches a device. Each function throws
// ErrorKind::BadInput with the name of the argument at fault.

#ifndef TOPK_RUNTIME_VALIDATION_H
#define TOPK_RUNTIME_VALIDATION_H

#include "Overlap.h"
#include "Planner.h"
#include "topk/Programs/SelectArguments.h"

namespace topk {

[[noreturn]] void refuse(const char *name, const std::string &problem);

/// Checks a call's matrices in turn, each alone and against those before it.
class Matrices {
public:
  void add(const char *name, const MatrixArgument &argument, bool strided);

  /// These also check the extents. Only an input may have a column stride.
  void input(const char *name, const MatrixRef &matrix, ElementType type,
             int32_t rows, int32_t columns);
  void output(const char *name, const MatrixRef &matrix, ElementType type,
              int32_t rows, int32_t columns);

private:
  struct Seen {
    const char *name;
    Footprint footprint;
    bool writable;
  };
  std::array<Seen, kMaxKernelArguments> seen;
  size_t count = 0;
};

void validateOptions(const SelectOptions &options);

/// Also validates the options. Looks at types, shapes, strides and addresses,
/// and never at device memory.
void validateArguments(const SelectOptions &options,
                       const SelectArguments &arguments);

/// Returns the argument that caps a kernel's buffers.
int32_t validateCapacity(std::optional<int32_t> capacity);

/// Checks that `plan` can be launched. The compiler checks the schedule.
void validatePlan(const Plan &plan, int32_t rows, const DeviceLimits &limits);

} // namespace topk

#endif // TOPK_RUNTIME_VALIDATION_H
