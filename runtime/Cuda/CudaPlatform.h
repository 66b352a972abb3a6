// Sends work to the CUDA context that a stream belongs to.

#ifndef TOPK_RUNTIME_CUDAPLATFORM_H
#define TOPK_RUNTIME_CUDAPLATFORM_H

#include "Platform.h"

#include <optional>

namespace topk {

/// With an ordinal, it serves only that GPU. It creates no context.
std::unique_ptr<Platform> createCudaPlatform(std::optional<int> ordinal);

} // namespace topk

#endif // TOPK_RUNTIME_CUDAPLATFORM_H
