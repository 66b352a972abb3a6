// A matrix on a device, with filler around it and between its elements.

#ifndef TOPK_TEST_SUPPORT_GUARDEDMATRIX_H
#define TOPK_TEST_SUPPORT_GUARDEDMATRIX_H

#include "Case.h"
#include "DeviceBuffer.h"

#include <cstddef>
#include <optional>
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

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_GUARDEDMATRIX_H
