// Reads a tensor from a file of any format.

#ifndef TOPK_TOOLS_FORMATS_TENSORFILE_H
#define TOPK_TOOLS_FORMATS_TENSORFILE_H

#include "ReadOptions.h"
#include "Tensor.h"

namespace topk::formats {

enum class Format { Npy, Npz, Safetensors };

/// Tells the format from a file's first bytes, or throws with advice on what
/// the file seems to be. `fileName` decides only if the bytes fit no format, so
/// that the error is in the terms of the intended one.
Format detectFormat(Bytes start, std::string_view fileName);

/// `file` must outlive the tensor.
Tensor parseTensorFile(Bytes file, std::string_view fileName,
                       const ReadOptions &options = {});

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_TENSORFILE_H
