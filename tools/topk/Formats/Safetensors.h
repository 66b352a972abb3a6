// The safetensors format.

#ifndef TOPK_TOOLS_FORMATS_SAFETENSORS_H
#define TOPK_TOOLS_FORMATS_SAFETENSORS_H

#include "Tensor.h"

#include <optional>

namespace topk::formats {

/// Which tensor to take from a file that may hold several.
struct TensorChoice {
  std::optional<std::string> name;
  /// Whether a file's only tensor is taken whatever its name.
  bool anySingle = false;
};

/// The format has no magic string, only a length and then a JSON object.
bool looksLikeSafetensors(Bytes file);

Tensor parseSafetensors(Bytes file, const TensorChoice &choice);

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_SAFETENSORS_H
