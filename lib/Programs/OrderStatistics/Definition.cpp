#include "Definition.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

QuantileDefinition::QuantileDefinition(const Options &options,
                                       ElementType scoreType)
    : method(static_cast<Method>(options.choice(
          "method",
          {"linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf",
           "averaged_inverted_cdf", "closest_observation",
           "interpolated_inverted_cdf", "hazen", "weibull", "median_unbiased",
           "normal_unbiased"}))),
      isTorch(options.choice("convention", {"numpy", "torch"}) == 1),
      torchType(scoreType == ElementType::F32 ? scoreType : ElementType::F64) {}

bool QuantileDefinition::interpolates() const {
  using enum Method;
  return method != Lower && method != Higher && method != Nearest &&
         method != InvertedCdf && method != ClosestObservation;
}

/// A product's rounding can decide between two places, so each formula has the
/// order of operations that gives numpy's results.
QuantileDefinition::Point QuantileDefinition::findPoint(Float q,
                                                        Float n) const {
  Float linear = q * (n - 1), reached = q * n;
  // torch refuses rows with more places than its type can tell apart.
  if (isTorch)
    linear = select(n <= 1 << 24,
                    toFloat(q, torchType) * toFloat(n - 1, torchType), linear);
  // Hyndman and Fan's continuous definitions differ only in two constants.
  auto continuous = [&](double alpha, double beta) -> Point {
    return {reached + (alpha + q * (1 - alpha - beta)) - 1,
            n + (1 - alpha - beta)};
  };
  switch (method) {
    using enum Method;
  case Linear:
    break;
  case Lower:
    return {floor(linear)};
  case Higher:
    return {ceil(linear)};
  case Nearest:
    return {rint(linear)};
  case Midpoint:
    return {(floor(linear) + ceil(linear)) * 0.5};
  case InvertedCdf:
    return {ceil(reached) - 1};
  case AveragedInvertedCdf:
    return {(floor(reached) + ceil(reached) - 1) * 0.5};
  case ClosestObservation:
    return {rint(reached) - 1};
  case InterpolatedInvertedCdf:
    return continuous(0, 1);
  case Hazen:
    return continuous(0.5, 0.5);
  case Weibull:
    return continuous(0, 0);
  case MedianUnbiased:
    return continuous(1.0 / 3, 1.0 / 3);
  case NormalUnbiased:
    return continuous(3.0 / 8, 3.0 / 8);
  }
  return {linear, n - 1};
}

Position QuantileDefinition::locate(Float q, Int n) const {
  Float size = toFloat(n, ElementType::F64);
  Point point = findPoint(q, size);
  Bool exists = q >= 0 && q <= 1 && n > 0;
  Float inside =
      select(exists && point.place > 0, min(point.place, size - 1), 0);
  Int place = toInt(inside);
  Float weight = inside - toFloat(place, ElementType::F64);
  return {select(exists, place, -1), weight, point.slope};
}

Float QuantileDefinition::interpolate(Float low, Float high,
                                      Float weight) const {
  if (isTorch) {
    low = toFloat(low, torchType);
    high = toFloat(high, torchType);
    weight = toFloat(weight, torchType);
  }
  // Starting from the nearer end keeps the result between the two.
  Bool isNearLow = weight < 0.5;
  Float start = select(isNearLow, low, high),
        step = select(isNearLow, weight, weight - 1);
  Float gap = high - low;
  if (isTorch)
    return fma(step, gap, start);
  Float between = select(isfinite(gap), start + gap * step,
                         low * (1 - weight) + high * weight);
  return select(weight > 0, between, low);
}
