// Has the CUDA driver compile, load and launch a kernel.

#ifndef TOPK_RUNTIME_CUDAKERNEL_H
#define TOPK_RUNTIME_CUDAKERNEL_H

#include "CudaContext.h"

namespace topk::cuda {

/// The version that PTX declares, as 86 for 8.6, or 0 if there is none.
TOPK_EXPORT int findPtxVersion(std::string_view ptx);

/// Returns the cubin that the driver makes of a kernel's PTX.
std::string assemble(const ContextRef &context, const Binary &binary);

/// The code is PTX or a cubin.
std::unique_ptr<LoadedKernel> load(const ContextRef &context,
                                   const Binary &binary);

} // namespace topk::cuda

#endif // TOPK_RUNTIME_CUDAKERNEL_H
