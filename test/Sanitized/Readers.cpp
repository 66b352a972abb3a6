// A libFuzzer target: any bytes are either refused as bad input, or are read as
// a tensor that lies within them and converts to as many elements as its shape
// says.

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

static void read(Bytes file, const TensorChoice &choice) try {
  Tensor tensor = parseTensorFile(file, "input.safetensors", choice);
  int64_t elements = byteCount(tensor.shape, 1);
  require(std::ssize(tensor.data) == elements * tensor.type.bytes,
          "the data does not match the shape");
  require(tensor.data.data() >= file.data() &&
              tensor.data.data() + tensor.data.size() <=
                  file.data() + file.size(),
          "the data lies outside the file");
  if (tensor.type.kind == ScalarType::Kind::Signed ||
      tensor.type.kind == ScalarType::Kind::Unsigned) {
    require(std::ssize(toIntegers(tensor)) == elements, "integers were lost");
    return;
  }
  Scores scores = toScores(tensor);
  require(int64_t{scores.rows} * scores.columns == elements &&
              scores.data.size() == tensor.data.size(),
          "scores were lost");
} catch (const Error &error) {
  require(error.kind() == ErrorKind::BadInput, "the file was not blamed");
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Bytes file = std::as_bytes(std::span(data, size));
  read(file, {.name = "scores", .anySingle = true});
  return 0;
}
