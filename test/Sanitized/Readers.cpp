// A libFuzzer target: any bytes are either refused as bad input, or are read as
// a tensor that converts to as many elements as its shape says.

#include "Formats/TensorFile.h"
#include "topk/Support/Error.h"

#include <cstdlib>
#include <iostream>

using namespace topk;
using namespace topk::formats;

static void require(bool condition, const char *problem) {
  if (condition)
    return;
  std::cerr << "error: " << problem << '\n';
  std::abort();
}

static void read(Bytes file, const ReadOptions &options) try {
  Tensor tensor = parseTensorFile(file, "input.safetensors", options);
  // AddressSanitizer reports data that lies outside the file.
  size_t bytes = tensor.load().size();
  size_t elements = byteCount(tensor.shape, 1);
  require(bytes == elements * byteSize(tensor.type),
          "the data does not match the shape");
  if (!isFloat(tensor.type))
    require(toIntegers(tensor).size() == elements, "integers were lost");
  Scores scores = toScores(tensor);
  require(static_cast<size_t>(scores.rows) * scores.columns == elements &&
              scores.data.size() == bytes,
          "scores were lost");
} catch (const Error &error) {
  require(error.kind() == ErrorKind::BadInput, "the file was not blamed");
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Bytes file = std::as_bytes(std::span(data, size));
  read(file, {.name = "scores", .anySingle = true});
  read(file, {.type = ElementType::F8E4M3});
  return 0;
}
