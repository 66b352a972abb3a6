// Every format is written in pieces, so that a huge k takes no memory.

#include "ArrayWriters.h"

#include "Formats/Npy.h"
#include "Formats/Safetensors.h"
#include "Formats/Zip.h"

#include <algorithm>
#include <cstring>

using namespace topk;
using namespace topk::command;
using namespace topk::formats;

/// Gives `sink` all of the array's elements in order, padding included.
template <typename Sink>
static void writeElements(Sink &sink, const PaddedArray &array) {
  constexpr int64_t kChunkSlots = 1 << 14;
  size_t slotBytes = byteSize(array.layout.type);
  std::vector<std::byte> chunk(kChunkSlots * slotBytes);
  for (size_t at = 0; at < chunk.size(); at += slotBytes)
    std::memcpy(&chunk[at], &array.padding, slotBytes);

  size_t rowBytes = array.width * slotBytes;
  int64_t paddingSlots = array.layout.shape.back() - array.width;
  for (int32_t row = 0; row < array.rows; ++row) {
    sink.write(array.stored.subspan(row * rowBytes, rowBytes));
    for (int64_t left = paddingSlots; left > 0; left -= kChunkSlots)
      sink.write(
          std::span(chunk).first(std::min(left, kChunkSlots) * slotBytes));
  }
}

static void writeNpy(OutputFile &file, std::span<const PaddedArray> arrays) {
  const Layout &layout = arrays.front().layout;
  file.write(asBytes(npyHeader(layout.type, layout.shape)));
  writeElements(file, arrays.front());
}

static void writeNpz(OutputFile &file, std::span<const PaddedArray> arrays) {
  ZipWriter archive([&](Bytes bytes) { file.write(bytes); });
  for (const PaddedArray &array : arrays) {
    const Layout &layout = array.layout;
    std::string header = npyHeader(layout.type, layout.shape);
    archive.beginEntry(array.name + ".npy",
                       header.size() +
                           byteCount(layout.shape, byteSize(layout.type)));
    archive.write(asBytes(header));
    writeElements(archive, array);
  }
  archive.finish();
}

static void writeSafetensors(OutputFile &file,
                             std::span<const PaddedArray> arrays) {
  // With the widest elements first, every tensor is aligned to its own.
  std::vector ordered(arrays.begin(), arrays.end());
  std::ranges::sort(ordered, std::greater(), [](const PaddedArray &array) {
    return byteSize(array.layout.type);
  });
  std::vector<std::pair<std::string, Layout>> tensors;
  tensors.reserve(ordered.size());
  for (const PaddedArray &array : ordered)
    tensors.emplace_back(array.name, array.layout);
  file.write(asBytes(safetensorsHeader(tensors)));
  for (const PaddedArray &array : ordered)
    writeElements(file, array);
}

namespace {

/// Prints the elements that it is given, with a line for each row.
struct CsvSink {
  void write(Bytes elements) {
    size_t size = byteSize(layout.type);
    for (size_t at = 0; at < elements.size(); at += size) {
      column = (column + 1) % layout.shape.back();
      reference::Bits bits = loadUnsigned(elements.subspan(at, size));
      file.write(asBytes(reference::formatScore(layout.type, bits) +
                         (column == 0 ? '\n' : ',')));
    }
  }

  OutputFile &file;
  const Layout &layout;
  int64_t column = 0;
};

} // namespace

static void writeCsv(OutputFile &file, std::span<const PaddedArray> arrays) {
  CsvSink sink{file, arrays.front().layout};
  writeElements(sink, arrays.front());
}

std::span<const OutputFormat> command::outputFormats() {
  static constexpr OutputFormat kFormats[] = {
      {.extension = ".npy", .write = writeNpy},
      {.extension = ".npz", .holdsSeveralArrays = true, .write = writeNpz},
      {.extension = ".safetensors",
       .holdsSeveralArrays = true,
       .write = writeSafetensors},
      {.extension = ".csv", .isText = true, .write = writeCsv}};
  return kFormats;
}
