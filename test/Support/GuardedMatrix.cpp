// Lays a matrix out between guard bands.

#include "GuardedMatrix.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

using namespace topk;
using namespace topk::test;

/// The elements in a guard band. A multiple of 256 keeps the alignment.
constexpr int64_t kGuardElements = 256;

/// The signed distance from the first element of a dimension to its last.
static int64_t reach(int32_t extent, int64_t stride) {
  return std::max(extent - 1, 0) * stride;
}

static std::vector<std::byte> repeat(Bits bits, int elementBytes,
                                     int64_t elements) {
  std::vector<std::byte> bytes(elements * elementBytes);
  for (size_t at = 0; at < bytes.size(); at += elementBytes)
    std::memcpy(&bytes[at], &bits, elementBytes);
  return bytes;
}

GuardedMatrix::GuardedMatrix(Device &device, ElementType type, int32_t rows,
                             int32_t columns, const Layout &layout, Bits filler)
    : device(device), elementBytes(byteSize(type)),
      shape{nullptr,
            layout.rowStride.value_or(columns * std::abs(layout.columnStride)),
            layout.columnStride, rows, columns},
      origin(kGuardElements + layout.offset -
             std::min<int64_t>(reach(rows, shape.rowStride), 0) -
             std::min<int64_t>(reach(columns, shape.columnStride), 0)),
      blank(
          repeat(filler, elementBytes,
                 origin + std::max<int64_t>(reach(rows, shape.rowStride), 0) +
                     std::max<int64_t>(reach(columns, shape.columnStride), 0) +
                     1 + kGuardElements)),
      image(blank), buffer(device, blank.size()) {}

MatrixRef GuardedMatrix::viewOf(std::byte *allocation) const {
  MatrixRef view = shape;
  view.data = allocation + positionOf(0, 0);
  return view;
}

int64_t GuardedMatrix::positionOf(int64_t row, int64_t column) const {
  return (origin + row * shape.rowStride + column * shape.columnStride) *
         elementBytes;
}

void GuardedMatrix::set(int32_t row, int32_t column, Bits bits) {
  std::memcpy(&image[positionOf(row, column)], &bits, elementBytes);
}

void GuardedMatrix::clear() { std::ranges::copy(blank, image.begin()); }

void GuardedMatrix::fill(const std::function<Bits(int32_t, int32_t)> &element) {
  for (int32_t row = 0; row < shape.rows; ++row)
    for (int32_t column = 0; column < shape.columns; ++column)
      set(row, column, element(row, column));
  upload();
}

void GuardedMatrix::upload() {
  device.upload(buffer.data(), image.data(), image.size());
}

void GuardedMatrix::download() {
  device.download(image.data(), buffer.data(), image.size());
}

std::optional<int64_t> GuardedMatrix::findDamage() const {
  std::vector<std::byte> outside = image;
  for (int32_t row = 0; row < shape.rows; ++row)
    for (int32_t column = 0; column < shape.columns; ++column)
      std::memcpy(&outside[positionOf(row, column)], blank.data(),
                  elementBytes);
  if (outside == blank)
    return std::nullopt;
  int64_t byte = std::ranges::mismatch(outside, blank).in1 - outside.begin();
  return byte / elementBytes - origin;
}

GuardedMatrix &GuardedOutputs::add(const char *name, Device &device,
                                   ElementType type, int32_t rows,
                                   int32_t columns, const Layout &layout) {
  outputs.push_back({name, {device, type, rows, columns, layout, kPoison}});
  return outputs.back().matrix;
}

void GuardedOutputs::poison() {
  for (Output &output : outputs) {
    output.matrix.clear();
    output.matrix.upload();
  }
}

std::optional<std::string> GuardedOutputs::download() {
  for (Output &output : outputs)
    output.matrix.download();
  for (const Output &output : outputs)
    if (std::optional<int64_t> distance = output.matrix.findDamage())
      return "a write went outside " + std::string(output.name) + ", " +
             std::to_string(*distance) + " elements from its first";
  return std::nullopt;
}

std::vector<RowTrace> test::readTraces(const MatrixRef &trace) {
  std::vector<RowTrace> result(trace.rows);
  if (!result.empty())
    std::memcpy(result.data(), trace.data, result.size() * sizeof(RowTrace));
  return result;
}

std::optional<std::string> test::findUnwrittenTrace(const MatrixRef &trace) {
  for (int32_t row = 0; row < trace.rows; ++row)
    for (int column = 0; column < kTraceColumns; ++column)
      if (reference::loadInteger(trace, ElementType::I32, row, column) < 0)
        return "row " + std::to_string(row) + ": field " +
               std::to_string(column) +
               " of the trace is unwritten or negative";
  return std::nullopt;
}
