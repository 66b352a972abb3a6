// Checks the output paths, and writes padded results to them.

#include "Outputs.h"

#include "Formats/Npy.h"
#include "topk/Reference/Elements.h"

#include <algorithm>
#include <cstring>

using namespace topk;
using namespace topk::command;
using formats::reject;

Outputs::Outputs(const SelectRequest &request, const formats::Scores &scores)
    : shape(scores.leadingShape) {
  shape.push_back(request.k);
  int slotBytes = 0;
  auto prepare = [&](std::optional<OutputFile> &file, const std::string &path,
                     ElementType type) {
    file.emplace(path);
    for (const auto &input : {std::optional(request.scoresPath),
                              request.startsPath, request.lengthsPath})
      if (input && file->replaces(*input))
        reject("the output " + path + " would overwrite the input " + *input);
    // The two files are counted together, as they usually share a disk.
    slotBytes += byteSize(type);
    file->requireSpace(formats::byteCount(shape, slotBytes));
  };
  if (request.indicesPath)
    prepare(indices, *request.indicesPath, ElementType::I32);
  if (request.valuesPath) {
    if (indices && indices->replaces(*request.valuesPath))
      reject("-o and --values name the same file, " + *request.valuesPath);
    prepare(values, *request.valuesPath, scores.type);
  }
}

/// Writes the stored slots of each row, and then `padding` up to k.
static void writeArray(OutputFile &file, const formats::Extents &shape,
                       const Result &result, ElementType type,
                       formats::Bytes stored, reference::Bits padding) {
  std::string header = formats::npyHeader(type, shape);
  file.write(std::as_bytes(std::span(header)));

  constexpr int64_t kChunkSlots = 1 << 14;
  size_t slotBytes = byteSize(type);
  std::vector<std::byte> chunk(kChunkSlots * slotBytes);
  for (size_t at = 0; at < chunk.size(); at += slotBytes)
    std::memcpy(&chunk[at], &padding, slotBytes);

  size_t rowBytes = result.width * slotBytes;
  for (int32_t row = 0; row < result.rows; ++row) {
    file.write(stored.subspan(row * rowBytes, rowBytes));
    for (int64_t left = result.k - result.width; left > 0; left -= kChunkSlots)
      file.write(
          std::span(chunk).first(std::min(left, kChunkSlots) * slotBytes));
  }
}

void Outputs::save(const Result &result) {
  std::vector<OutputFile *> files;
  if (indices) {
    writeArray(*indices, shape, result, ElementType::I32, result.indices,
               static_cast<reference::Bits>(-1));
    files.push_back(&*indices);
  }
  if (values) {
    ElementType type = result.options.scoreType;
    writeArray(*values, shape, result, type, result.values,
               reference::paddingScore(type, result.options.largest));
    files.push_back(&*values);
  }
  OutputFile::commit(files);
}
