// Decides which arrays go to which file, and in which format.

#include "Outputs.h"

#include "Inputs.h"
#include "Progress.h"

#include <algorithm>

using namespace topk;
using namespace topk::command;
using formats::reject;

static const OutputFormat &chooseFormat(const OutputFile &file) {
  std::string extension = file.extension();
  for (const OutputFormat &format : outputFormats())
    if (extension == format.extension)
      return format;
  if (!extension.empty() && !file.isDirect())
    file.refuse("topk does not write " + extension +
                " files; end the name with .npy, .npz, .safetensors or .csv");
  return outputFormats().front();
}

Outputs::Output::Output(const std::string &path)
    : file(path), format(chooseFormat(file)) {}

Outputs::Outputs(const SelectRequest &request) {
  if (request.indicesPath)
    outputs.emplace_back(*request.indicesPath).hasIndices = true;
  if (request.valuesPath)
    outputs.emplace_back(*request.valuesPath).hasValues = true;
  for (const Output &output : outputs)
    for (const std::string &input : inputPaths(request))
      output.file.refuseToOverwrite(input);

  if (outputs.size() < 2 || !outputs.front().file.isSameAs(outputs.back().file))
    return;
  const OutputFormat &format = outputs.front().format;
  if (!format.holdsSeveralArrays || &format != &outputs.back().format)
    reject("-o and --values name the same file, " +
           outputs.front().file.name() +
           "; only a .npz or .safetensors file can hold both");
  outputs.pop_back();
  outputs.front().hasValues = true;
}

void Outputs::requireSpace(const formats::Scores &scores, int64_t k) const {
  // The files are counted together, as they usually share a disk.
  int slotBytes = 0;
  for (const Output &output : outputs) {
    // Text takes at least a digit and a separator.
    slotBytes += output.format.isText
                     ? 2
                     : output.hasIndices * byteSize(ElementType::I32) +
                           output.hasValues * byteSize(scores.type);
    output.file.requireSpace(formats::byteCount({scores.rows, k}, slotBytes));
  }
}

bool Outputs::takeStandardOutput() const {
  return std::ranges::any_of(outputs, &OutputFile::isStandardOutput,
                             &Output::file);
}

void Outputs::save(const formats::Scores &scores, const Result &result) {
  formats::Extents shape = scores.leadingShape;
  shape.push_back(result.k);
  PaddedArray indices{"indices",      {ElementType::I32, shape},
                      result.rows,    result.width,
                      result.indices, static_cast<uint32_t>(-1)};
  PaddedArray values{
      "values",
      {scores.type, shape},
      result.rows,
      result.width,
      result.values,
      reference::paddingScore(scores.type, result.options.largest)};

  // Whatever reads standard output, such as a pager, may be using the terminal.
  std::optional<Progress> progress;
  if (!takeStandardOutput())
    progress.emplace("writing the results");
  std::vector<OutputFile *> files;
  for (Output &output : outputs) {
    std::vector<PaddedArray> arrays;
    if (output.hasIndices)
      arrays.push_back(indices);
    if (output.hasValues)
      arrays.push_back(values);
    output.format.write(output.file, arrays);
    // The reader of two pipes may wait for the first to end.
    output.file.close();
    files.push_back(&output.file);
  }
  OutputFile::commit(files);
}
