// The arrays that `topk select` reads.

#ifndef TOPK_TOOLS_INPUTS_H
#define TOPK_TOOLS_INPUTS_H

#include "Commands.h"
#include "Formats/Tensor.h"

namespace topk::command {

struct Inputs {
  formats::Scores scores;
  /// Each holds one entry for each row, or none.
  std::vector<int64_t> starts;
  std::vector<int64_t> lengths;
};

std::vector<std::string> inputPaths(const SelectRequest &request);

/// Its errors begin with the path.
Inputs readInputs(const SelectRequest &request);

} // namespace topk::command

#endif // TOPK_TOOLS_INPUTS_H
