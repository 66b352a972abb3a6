// Reads the scores and the windows' bounds, and checks them against each other.

#include "Inputs.h"

#include "FileIdentity.h"
#include "Formats/TensorFile.h"
#include "InputFile.h"
#include "Progress.h"
#include "topk/Support/Error.h"

#include <algorithm>
#include <unistd.h>

using namespace topk;
using namespace topk::command;
using namespace topk::formats;

std::vector<std::string> command::inputPaths(const SelectRequest &request) {
  std::vector<std::string> paths = {request.scoresPath};
  for (const auto &path : {request.startsPath, request.lengthsPath})
    if (path)
      paths.push_back(*path);
  return paths;
}

/// A second reader would find a stream empty, or wait on it for ever.
static void refuseSharedStream(const std::string &first,
                               const std::string &second) {
  std::optional<FileIdentity> file = identify(first, STDIN_FILENO);
  if ((first == kStandardStream && second == kStandardStream) ||
      (file && file->isPipe() && file == identify(second, STDIN_FILENO)))
    reject("two inputs name " + nameOfInput(first) +
           ", which can be read only once; save it as a file first");
}

/// `convert` must load what it keeps, since the file's contents end here.
template <typename Convert>
static auto readTensor(const std::string &label, const std::string &path,
                       ReadOptions options, Convert convert) {
  options.mostUnpackedBytes = mostInputBytes();
  try {
    std::string contents = readFile(path, [&](std::string_view start) {
      detectFormat(asBytes(start), path);
    });
    return convert(parseTensorFile(asBytes(contents), path, options));
  } catch (const Error &error) {
    throw Error(error.kind(), label + nameOfInput(path) + ": " + error.what());
  }
}

/// The count alone would take bounds of shape (2, 3) for rows of shape (3, 2),
/// and give the rows each other's windows.
static void checkBoundsShape(const Extents &shape, const Scores &scores) {
  int64_t count = byteCount(shape, 1);
  if (count != scores.rows)
    reject("it must hold one integer for each of the " +
           std::to_string(scores.rows) + " rows, but holds " +
           std::to_string(count));

  const Extents &batch = scores.leadingShape;
  Extents column = batch;
  column.push_back(1);
  // With one dimension of rows, a row vector or a column vector is as clear as
  // a flat list.
  bool isList = shape.size() <= 1 ||
                (batch.size() <= 1 && std::ranges::count(shape, count) != 0);
  if (!isList && shape != batch && shape != column)
    reject("it must have the shape of the scores' rows, " + formatShape(batch) +
           ", but has " + formatShape(shape));
}

static std::vector<int64_t> readBounds(const std::string &name,
                                       const std::optional<std::string> &path,
                                       const Scores &scores) {
  if (!path)
    return {};
  return readTensor("--" + name + " ", *path, {.name = name, .anySingle = true},
                    [&](const Tensor &tensor) {
                      requireIntegers(tensor);
                      checkBoundsShape(tensor.shape, scores);
                      return toIntegers(tensor);
                    });
}

Inputs command::readInputs(const SelectRequest &request) {
  std::vector<std::string> paths = inputPaths(request);
  for (size_t second = 1; second < paths.size(); ++second)
    for (size_t first = 0; first < second; ++first)
      refuseSharedStream(paths[first], paths[second]);

  Progress progress("reading the input");
  Inputs inputs{readTensor(
      "", request.scoresPath,
      {.name = request.tensorName, .type = request.rawType}, toScores)};
  inputs.starts = readBounds("starts", request.startsPath, inputs.scores);
  inputs.lengths = readBounds("lengths", request.lengthsPath, inputs.scores);
  return inputs;
}
