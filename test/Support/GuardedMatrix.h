// A matrix on a device, with filler around it and between its elements.

#ifndef TOPK_TEST_SUPPORT_GUARDEDMATRIX_H
#define TOPK_TEST_SUPPORT_GUARDEDMATRIX_H

#include "Case.h"
#include "DeviceBuffer.h"

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace topk::test {

/// It keeps an image of the whole allocation on the host.
class GuardedMatrix {
public:
  /// The image starts out as nothing but `filler`.
  GuardedMatrix(Device &device, ElementType type, int32_t rows, int32_t columns,
                const Layout &layout, Bits filler);

  MatrixRef onDevice() const { return viewOf(buffer.data()); }
  MatrixRef onHost() { return viewOf(image.data()); }

  /// These two change the image only.
  void set(int32_t row, int32_t column, Bits bits);
  void clear();

  /// Sets every element, and uploads the image.
  void fill(const std::function<Bits(int32_t row, int32_t column)> &element);
  void upload();
  void download();

  /// Finds an element of the image that is outside the matrix and is no longer
  /// filler, and returns its distance from the element (0, 0).
  std::optional<int64_t> findDamage() const;

private:
  MatrixRef viewOf(std::byte *allocation) const;
  /// In bytes from the start of the allocation.
  int64_t positionOf(int64_t row, int64_t column) const;

  Device &device;
  int elementBytes;
  MatrixRef shape;
  /// How many elements of the allocation precede the element (0, 0).
  int64_t origin;
  /// The allocation as nothing but filler.
  std::vector<std::byte> blank;
  std::vector<std::byte> image;
  DeviceBuffer buffer;
};

/// Negative as an index, a count and a field of a trace.
inline constexpr Bits kPoison = 0xA5A5'A5A5'A5A5'A5A5;

/// The outputs of a launch, whose filler is `kPoison`.
class GuardedOutputs {
public:
  GuardedMatrix &add(const char *name, Device &device, ElementType type,
                     int32_t rows, int32_t columns, const Layout &layout);

  void poison();
  /// Describes the first stray write, if there is one.
  std::optional<std::string> download();

private:
  struct Output {
    const char *name;
    GuardedMatrix matrix;
  };
  std::deque<Output> outputs;
};

/// These take a dense trace on the host, which may have no rows.
std::vector<RowTrace> readTraces(const MatrixRef &trace);
std::optional<std::string> findUnwrittenTrace(const MatrixRef &trace);

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_GUARDEDMATRIX_H
