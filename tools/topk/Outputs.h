// The .npy files that `topk select` writes.

#ifndef TOPK_TOOLS_OUTPUTS_H
#define TOPK_TOOLS_OUTPUTS_H

#include "Commands.h"
#include "Formats/Tensor.h"
#include "OutputFile.h"
#include "Result.h"

namespace topk::command {

class Outputs {
public:
  /// Refuses, before any work is done, paths that cannot or must not be
  /// written.
  Outputs(const SelectRequest &request, const formats::Scores &scores);

  /// Writes every requested file, or none.
  void save(const Result &result);

private:
  formats::Extents shape;
  std::optional<OutputFile> indices;
  std::optional<OutputFile> values;
};

} // namespace topk::command

#endif // TOPK_TOOLS_OUTPUTS_H
