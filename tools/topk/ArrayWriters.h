// Writes the arrays of a selection's result in each format.

#ifndef TOPK_TOOLS_ARRAYWRITERS_H
#define TOPK_TOOLS_ARRAYWRITERS_H

#include "Formats/Tensor.h"
#include "OutputFile.h"
#include "topk/Reference/Elements.h"

namespace topk::command {

/// An array of which only the first `width` elements of each row are in memory.
/// All the others are `padding`.
struct PaddedArray {
  std::string name;
  formats::Layout layout;
  int32_t rows;
  int32_t width;
  formats::Bytes stored;
  reference::Bits padding;
};

struct OutputFormat {
  std::string_view extension;
  bool holdsSeveralArrays;
  bool isText;
  void (*write)(OutputFile &file, std::span<const PaddedArray> arrays);
};

/// The first is .npy.
std::span<const OutputFormat> outputFormats();

} // namespace topk::command

#endif // TOPK_TOOLS_ARRAYWRITERS_H
