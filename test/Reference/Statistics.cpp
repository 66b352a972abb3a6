#include "Reference/Statistics.h"

#include "Reference/Programs.h"

#include <algorithm>
#include <cmath>
#include <map>

using namespace topk;
using namespace topk::reference;

std::vector<Entry> reference::sortRow(SelectOptions options,
                                      std::span<const Bits> scores) {
  std::vector<Entry> entries;
  for (Bits score : scores)
    entries.push_back({std::ssize(entries), score});
  options.order = Order::Value;
  return mergeRow(options, entries, static_cast<int32_t>(scores.size()));
}

bool QuantileMethod::interpolates() const {
  return name != "lower" && name != "higher" && name != "nearest" &&
         name != "inverted_cdf" && name != "closest_observation";
}

/// The real place of the quantile, counting from 0, and its derivative by q.
static std::pair<double, double> findPlace(const std::string &method, double q,
                                           double n, bool inFloat32) {
  static const std::map<std::string, std::pair<double, double>> constants = {
      {"interpolated_inverted_cdf", {0, 1}},
      {"hazen", {0.5, 0.5}},
      {"weibull", {0, 0}},
      {"median_unbiased", {1.0 / 3, 1.0 / 3}},
      {"normal_unbiased", {0.375, 0.375}}};
  if (auto found = constants.find(method); found != constants.end()) {
    auto [alpha, beta] = found->second;
    return {n * q + (alpha + q * (1 - alpha - beta)) - 1,
            n + (1 - alpha - beta)};
  }
  double whole = 0, fraction = std::modf(n * q, &whole);
  if (method == "inverted_cdf")
    return {fraction == 0 ? whole - 1 : whole, 0};
  if (method == "averaged_inverted_cdf")
    return {fraction == 0 ? whole - 0.5 : whole, 0};
  if (method == "closest_observation")
    return {std::nearbyint(n * q) - 1, 0};

  double place = inFloat32 ? static_cast<float>(q) * static_cast<float>(n - 1)
                           : q * (n - 1);
  fraction = std::modf(place, &whole);
  if (method == "lower")
    return {whole, 0};
  if (method == "higher")
    return {fraction == 0 ? whole : whole + 1, 0};
  if (method == "midpoint")
    return {fraction == 0 ? whole : whole + 0.5, 0};
  if (method == "nearest")
    return {std::nearbyint(place), 0};
  return {place, n - 1};
}

template <typename Real>
static Real blendAsTorch(Real low, Real high, Real weight) {
  return weight < 0.5 ? std::fma(weight, high - low, low)
                      : std::fma(weight - 1, high - low, high);
}

static double blend(double low, double high, double weight) {
  if (weight == 0)
    return low;
  double gap = high - low;
  if (!std::isfinite(gap))
    return low * (1 - weight) + high * weight;
  return weight < 0.5 ? low + gap * weight : high - gap * (1 - weight);
}

Quantile reference::findQuantile(ElementType type,
                                 std::span<const Entry> sorted, double q,
                                 const QuantileMethod &method) {
  if (sorted.empty() || std::isnan(q) || q < 0 || q > 1)
    return {.value = NAN};
  auto valueOf = [&](const Entry &entry) {
    return static_cast<double>(exactScore(type, entry.score));
  };
  auto nans = std::ranges::find_if(
      sorted, [&](const Entry &entry) { return std::isnan(valueOf(entry)); });
  if (nans != sorted.end() && (!method.skipsNan || nans == sorted.begin())) {
    int64_t column = method.followsTorch && !method.skipsNan
                         ? sorted.back().index
                         : nans->index;
    return {.lower = column, .upper = column, .value = NAN};
  }

  auto n = static_cast<double>(nans - sorted.begin());
  bool inFloat32 = method.followsTorch && type == ElementType::F32;
  auto [place, slope] = findPlace(method.name, q, n, inFloat32 && n <= 1 << 24);
  place = std::clamp(place, 0.0, n - 1);
  double weight = std::abs(place - std::floor(place));
  const Entry &low = sorted[static_cast<size_t>(place)],
              &high = sorted[static_cast<size_t>(std::ceil(place))];
  double value = blend(valueOf(low), valueOf(high), weight);
  if (inFloat32)
    value = blendAsTorch(static_cast<float>(valueOf(low)),
                         static_cast<float>(valueOf(high)),
                         static_cast<float>(weight));
  else if (method.followsTorch)
    value = blendAsTorch(valueOf(low), valueOf(high), weight);
  return {low.index, high.index, weight, weight == 0 ? 0 : slope, value};
}
