// The entry points of libtopk-cpu.so, which holds the part of LLVM that loads
// object files.

#ifndef TOPK_CPU_LOADER_H
#define TOPK_CPU_LOADER_H

#include "topk/Support/Export.h"
#include "topk/Support/KernelABI.h"

namespace topk {

/// A kernel's code, in executable memory.
struct CpuCode {
  virtual ~CpuCode() = default;

  void (*entry)(const void *const *arguments) = nullptr;
};

} // namespace topk

/// Describes the host as `Target::processor` does.
extern "C" TOPK_EXPORT void topk_describe_processor(std::string &processor);

/// The caller owns the result. A failure is thrown as ErrorKind::Device.
extern "C" TOPK_EXPORT topk::CpuCode *
topk_load_object(const topk::Binary &binary);

#endif // TOPK_CPU_LOADER_H
