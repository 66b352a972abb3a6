// The safetensors format.

#ifndef TOPK_TOOLS_FORMATS_SAFETENSORS_H
#define TOPK_TOOLS_FORMATS_SAFETENSORS_H

#include "ReadOptions.h"
#include "Tensor.h"

namespace topk::formats {

/// The format has no magic string, only a length and then a JSON object.
bool looksLikeSafetensors(Bytes file);

Tensor parseSafetensors(Bytes file, const ReadOptions &options);

/// The bytes that precede the data of the named tensors, which must follow in
/// this order.
std::string
safetensorsHeader(std::span<const std::pair<std::string, Layout>> tensors);

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_SAFETENSORS_H
