// Takes files, and the scores and window bounds in them, from the disk to
// memory.

#include "Inputs.h"

#include "Formats/TensorFile.h"
#include "topk/Support/Error.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

using namespace topk;
using namespace topk::formats;
namespace fs = std::filesystem;

std::string command::readFile(const std::string &path) {
  std::error_code error;
  fs::file_status status = fs::status(path, error);
  if (error)
    reject(error.message());
  if (fs::is_directory(status))
    reject("it is a directory, not a file");
  // A device such as /dev/zero may never end.
  if (!fs::is_regular_file(status) && !fs::is_fifo(status))
    reject("it is neither a regular file nor a pipe");

  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    reject(std::strerror(errno));
  std::string contents;
  if (fs::is_regular_file(status))
    contents.reserve(fs::file_size(path));
  std::string chunk(size_t{1} << 16, '\0');
  while (stream) {
    stream.read(chunk.data(), std::ssize(chunk));
    contents.append(chunk, 0, stream.gcount());
  }
  if (stream.bad())
    throw std::runtime_error(path + ": " + std::strerror(errno));
  return contents;
}

/// `convert` must copy what it keeps, since the tensor is only a view.
template <typename Convert>
static auto readTensor(const std::string &label, const std::string &path,
                       const TensorChoice &choice, Convert convert) {
  try {
    std::string contents = command::readFile(path);
    return convert(
        parseTensorFile(std::as_bytes(std::span(contents)), path, choice));
  } catch (const Error &error) {
    throw Error(error.kind(), label + path + ": " + error.what());
  }
}

static std::vector<int64_t> readBounds(const std::string &name,
                                       const std::optional<std::string> &path,
                                       int32_t rows) {
  if (!path)
    return {};
  return readTensor("--" + name + " ", *path, {name, /*anySingle=*/true},
                    [&](const Tensor &tensor) {
                      std::vector<int64_t> bounds = toIntegers(tensor);
                      if (std::ssize(bounds) != rows)
                        reject("it must hold one integer for each of the " +
                               std::to_string(rows) + " rows, but holds " +
                               std::to_string(bounds.size()));
                      return bounds;
                    });
}

command::Inputs command::readInputs(const SelectRequest &request) {
  Inputs inputs{
      readTensor("", request.scoresPath, {request.tensorName}, toScores)};
  int32_t rows = inputs.scores.rows;
  inputs.starts = readBounds("starts", request.startsPath, rows);
  inputs.lengths = readBounds("lengths", request.lengthsPath, rows);
  return inputs;
}
