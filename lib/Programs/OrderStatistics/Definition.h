// The definitions of a sample's quantile: where in the sorted row it lies, and
// its value between two entries.

#ifndef TOPK_LIB_PROGRAMS_ORDERSTATISTICS_DEFINITION_H
#define TOPK_LIB_PROGRAMS_ORDERSTATISTICS_DEFINITION_H

#include "topk/DSL/DSL.h"
#include "topk/Support/Options.h"

namespace topk::programs {

/// A point between two places of a sorted row.
struct Position {
  /// The earlier place, counting from 0, or -1 if there is no such quantile.
  dsl::Int place;
  /// The later place's share, from 0 up to 1, and its derivative by q.
  dsl::Float weight, slope;
};

/// What the options `method` and `convention` choose.
class QuantileDefinition {
public:
  QuantileDefinition(const Options &options, ElementType scoreType);

  /// Whether a quantile may lie between two entries.
  bool interpolates() const;
  bool followsTorch() const { return isTorch; }

  /// The position of the quantile q, a double, among n entries.
  Position locate(dsl::Float q, dsl::Int n) const;

  /// The value between two doubles, of which `low` is not the higher.
  dsl::Float interpolate(dsl::Float low, dsl::Float high,
                         dsl::Float weight) const;

private:
  /// In the order of the option's words.
  enum class Method {
    Linear,
    Lower,
    Higher,
    Nearest,
    Midpoint,
    InvertedCdf,
    AveragedInvertedCdf,
    ClosestObservation,
    InterpolatedInvertedCdf,
    Hazen,
    Weibull,
    MedianUnbiased,
    NormalUnbiased,
  };

  /// A real place, which may lie outside the row, and its derivative by q.
  struct Point {
    dsl::Float place, slope = 0;
  };
  Point findPoint(dsl::Float q, dsl::Float n) const;

  Method method;
  bool isTorch;
  /// The type that torch computes in.
  ElementType torchType;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_ORDERSTATISTICS_DEFINITION_H
