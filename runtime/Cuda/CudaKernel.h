// Has the CUDA driver load and launch a kernel.

#ifndef TOPK_RUNTIME_CUDAKERNEL_H
#define TOPK_RUNTIME_CUDAKERNEL_H

#include "CudaContext.h"

namespace topk::cuda {

/// The version that PTX declares, as 86 for 8.6, or 0 if there is none.
TOPK_EXPORT int findPtxVersion(std::string_view ptx);

/// The driver compiles the PTX, or finds it in its own cache. cuLinkComplete
/// could give us a cubin to keep, but a relocatable one, which runs slower.
std::unique_ptr<LoadedKernel> load(const ContextRef &context,
                                   const Binary &binary, int multiprocessors);

/// Returns a kernel from `load` as a green context of its own context launches
/// it: in clusters or grids that the green context has room for. This loads
/// nothing.
std::unique_ptr<LoadedKernel> shareWith(const ContextRef &green,
                                        const LoadedKernel &kernel);

} // namespace topk::cuda

#endif // TOPK_RUNTIME_CUDAKERNEL_H
