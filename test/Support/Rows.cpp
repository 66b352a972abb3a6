// Draws rows of scores.

#include "Rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

using namespace topk;
using namespace topk::test;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The 8-bit float that is nearest to `value` on the side of zero.
static Bits encodeFloat8(ElementType type, double value) {
  Bits sign = std::signbit(value) ? 0x80 : 0;
  if (std::isnan(value))
    return sign | 0x7F;
  Bits bits = reference::paddingScore(type, /*largest=*/false);
  while (reference::decodeScore(type, bits) > std::abs(value))
    --bits;
  return sign | bits;
}

Bits test::encodeScore(ElementType type, double value) {
  if (type == ElementType::BF16)
    return std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16;
  switch (byteSize(type)) {
  case 1:
    return encodeFloat8(isFloat(type) ? type : ElementType::F8E5M2, value);
  case 2:
    return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  case 4:
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  default:
    return std::bit_cast<Bits>(value);
  }
}

static Bits signBit(ElementType type) { return encodeScore(type, -0.0); }

static Bits allBits(ElementType type) {
  return signBit(type) | (signBit(type) - 1);
}

template <typename BitsAt>
static Row fromBits(int32_t columns, BitsAt bitsAt) {
  Row row(columns);
  for (int32_t column = 0; column < columns; ++column)
    row[column] = bitsAt(column);
  return row;
}

template <typename ValueAt>
static Row fromValues(ElementType type, int32_t columns, ValueAt valueAt) {
  return fromBits(columns, [&](int32_t column) {
    return encodeScore(type, valueAt(column));
  });
}

static double gaussian(Random &random) {
  return std::normal_distribution<>()(random);
}

static double uniform(Random &random) {
  return std::uniform_real_distribution<>()(random);
}

Row test::rowOf(ElementType type, const std::vector<double> &values) {
  return fromValues(type, static_cast<int32_t>(values.size()),
                    [&](int32_t column) { return values[column]; });
}

Row test::ramp(ElementType type, int32_t columns) {
  return fromValues(type, columns, [](int32_t column) { return column; });
}

Row test::tight(ElementType type, int32_t columns) {
  return fromBits(columns, [&](int32_t column) {
    return (encodeScore(type, 1) + column) & allBits(type);
  });
}

Row test::constant(ElementType type, int32_t columns, double value) {
  return Row(columns, encodeScore(type, value));
}

Row test::normal(ElementType type, int32_t columns, Random &random) {
  return fromValues(type, columns, [&](int32_t) { return gaussian(random); });
}

Row test::peaked(ElementType type, int32_t columns, Random &random) {
  return fromValues(type, columns, [&](int32_t) {
    double lead = uniform(random) * columns < 20 ? 16 * uniform(random) : 0;
    return 2 * gaussian(random) + lead;
  });
}

Row test::nans(ElementType type, int32_t columns, Random &random) {
  return fromBits(columns, [&](int32_t) {
    return (random() & allBits(type)) | encodeScore(type, kInfinity) | 1;
  });
}

Row test::negated(ElementType type, Row row) {
  for (Bits &score : row)
    score ^= signBit(type);
  return row;
}

static Row narrow(ElementType type, int32_t columns, Random &random) {
  return fromValues(type, columns,
                    [&](int32_t) { return 1 + uniform(random) / 100; });
}

static Row equal(ElementType type, int32_t columns, Random &) {
  return constant(type, columns, 1);
}

static Row ascending(ElementType type, int32_t columns, Random &) {
  return ramp(type, columns);
}

static Row zeros(ElementType type, int32_t columns, Random &random) {
  return fromValues(type, columns, [&](int32_t) {
    return uniform(random) < 0.9 ? 0 : std::abs(gaussian(random));
  });
}

static Row masked(ElementType type, int32_t columns, Random &random) {
  return fromValues(type, columns, [&](int32_t) {
    return uniform(random) < 0.995 ? -kInfinity : gaussian(random);
  });
}

static Row drift(ElementType type, int32_t columns, Random &random) {
  double level = 70;
  return fromValues(type, columns, [&](int32_t) {
    level += gaussian(random) / 64;
    return level + gaussian(random);
  });
}

std::span<const Distribution> test::benchmarkDistributions() {
  static constexpr auto kAll =
      std::to_array<Distribution>({{"normal", normal},
                                   {"narrow", narrow},
                                   {"equal", equal},
                                   {"ascending", ascending},
                                   {"zeros", zeros},
                                   {"masked", masked},
                                   {"drift", drift}});
  return kAll;
}

static Row rawBits(ElementType type, int32_t columns, Random &random) {
  return fromBits(columns, [&](int32_t) { return random() & allBits(type); });
}

/// Both signs of zero, the least and greatest finite scores, infinity and NaN.
static Row specials(ElementType type, int32_t columns, Random &random) {
  Bits infinity = encodeScore(type, kInfinity);
  auto magnitudes = std::to_array<Bits>(
      {0, 1, infinity - 1, infinity, infinity + 1, signBit(type) - 1});
  return fromBits(columns, [&](int32_t) {
    Bits sign = random() & signBit(type);
    return sign | magnitudes[random() % magnitudes.size()];
  });
}

/// A comparison that flushed subnormals to zero would see only ties.
static Row subnormals(ElementType type, int32_t columns, Random &random) {
  return fromBits(columns,
                  [&](int32_t) { return random() & (signBit(type) | 0x7F); });
}

static Row signedZeros(ElementType type, int32_t columns, Random &random) {
  return fromBits(columns, [&](int32_t) { return random() & signBit(type); });
}

static Row mostlyNans(ElementType type, int32_t columns, Random &random) {
  Row row = nans(type, columns, random);
  for (Bits &score : row)
    if (uniform(random) < 0.01)
      score = encodeScore(type, gaussian(random));
  return row;
}

static Row fewValues(ElementType type, int32_t columns, Random &random) {
  return fromValues(type, columns,
                    [&](int32_t) { return std::round(2 * gaussian(random)); });
}

/// The scores differ only in their last byte, if that.
static Row sharedPrefix(ElementType type, int32_t columns, Random &random) {
  return fromBits(columns, [&](int32_t) {
    return (encodeScore(type, 1) + (random() & 0xFF)) & allBits(type);
  });
}

/// A few huge scores stretch any range that covers them, and crowd the rest.
static Row outliers(ElementType type, int32_t columns, Random &random) {
  Row row = tight(type, columns);
  std::ranges::shuffle(row, random);
  for (size_t column = 0; column < row.size(); column += 197)
    row[column] = encodeScore(type, kInfinity) - 1 - column % 5;
  return row;
}

static Row periodic(ElementType type, int32_t columns, Random &) {
  return fromValues(type, columns, [](int32_t column) { return column % 128; });
}

static Row descending(ElementType type, int32_t columns, Random &) {
  return negated(type, tight(type, columns));
}

std::span<const Distribution> test::hostileDistributions() {
  static constexpr auto kAll =
      std::to_array<Distribution>({{"raw bits", rawBits},
                                   {"specials", specials},
                                   {"subnormals", subnormals},
                                   {"signed zeros", signedZeros},
                                   {"all NaN", nans},
                                   {"mostly NaN", mostlyNans},
                                   {"few values", fewValues},
                                   {"shared prefix", sharedPrefix},
                                   {"outliers", outliers},
                                   {"periodic", periodic},
                                   {"descending", descending}});
  return kAll;
}
