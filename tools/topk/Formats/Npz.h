// NumPy's .npz format: a zip archive of .npy files.

#ifndef TOPK_TOOLS_FORMATS_NPZ_H
#define TOPK_TOOLS_FORMATS_NPZ_H

#include "ReadOptions.h"
#include "Zip.h"

namespace topk::formats {

/// Unpacks only the header of the chosen array, and leaves the rest until the
/// tensor is loaded. `entries` are those of `file`.
Tensor parseNpz(Bytes file, std::span<const ZipEntry> entries,
                const ReadOptions &options);

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_NPZ_H
