// Reads a tensor from a file of either format.

#ifndef TOPK_TOOLS_FORMATS_TENSORFILE_H
#define TOPK_TOOLS_FORMATS_TENSORFILE_H

#include "Safetensors.h"
#include "Tensor.h"

namespace topk::formats {

/// The contents decide the format. `fileName` matters only when they fit
/// neither, to say what is wrong in the terms of the intended one.
Tensor parseTensorFile(Bytes file, std::string_view fileName,
                       const TensorChoice &choice = {});

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_TENSORFILE_H
