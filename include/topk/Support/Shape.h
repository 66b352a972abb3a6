// The extents of a problem, and boxes of them.

#ifndef TOPK_SUPPORT_SHAPE_H
#define TOPK_SUPPORT_SHAPE_H

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace topk {

struct Shape {
  int32_t rows = 0;
  int32_t columns = 0;
  /// 0 for a program that has none.
  int32_t k = 0;

  auto operator<=>(const Shape &) const = default;
};

struct ShapeAxis {
  const char *name;
  int32_t Shape::*extent;
};

inline constexpr auto kShapeAxes = std::to_array<ShapeAxis>(
    {{"rows", &Shape::rows}, {"columns", &Shape::columns}, {"k", &Shape::k}});

/// The shapes that lie between two, both included, on every axis.
struct ShapeRange {
  Shape least, most;

  bool contains(const Shape &shape) const {
    return least.rows <= shape.rows && shape.rows <= most.rows &&
           least.columns <= shape.columns && shape.columns <= most.columns &&
           least.k <= shape.k && shape.k <= most.k;
  }

  auto operator<=>(const ShapeRange &) const = default;
};

inline constexpr ShapeRange kAllShapes = {{0, 0, 1},
                                          {INT32_MAX, INT32_MAX, INT32_MAX}};

inline std::optional<ShapeRange> intersect(ShapeRange a, const ShapeRange &b) {
  for (auto [name, extent] : kShapeAxes) {
    a.least.*extent = std::max(a.least.*extent, b.least.*extent);
    a.most.*extent = std::min(a.most.*extent, b.most.*extent);
    if (a.least.*extent > a.most.*extent)
      return std::nullopt;
  }
  return a;
}

/// The smallest range that holds both.
inline ShapeRange enclose(ShapeRange a, const ShapeRange &b) {
  for (auto [name, extent] : kShapeAxes) {
    a.least.*extent = std::min(a.least.*extent, b.least.*extent);
    a.most.*extent = std::max(a.most.*extent, b.most.*extent);
  }
  return a;
}

/// Returns text such as "rows 1 to 8, columns 4096, k 50".
inline std::string toString(const ShapeRange &shapes) {
  std::string text;
  for (auto [name, extent] : kShapeAxes) {
    if (extent == &Shape::k && shapes.most.k == 0)
      continue;
    text.append(text.empty() ? "" : ", ").append(name).append(" ");
    text += std::to_string(shapes.least.*extent);
    if (shapes.most.*extent != shapes.least.*extent)
      text += " to " + std::to_string(shapes.most.*extent);
  }
  return text;
}

} // namespace topk

#endif // TOPK_SUPPORT_SHAPE_H
