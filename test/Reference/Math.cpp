// Computes the language's functions of floats and its random bits on the host.

#include "Reference/Math.h"

#include <algorithm>
#include <bit>
#include <numbers>

using namespace topk;

/// Two factors of e^x: one near 1, and a power of two.
static std::pair<float, float> splitExp(float x) {
  // The sum rounds x / ln 2 to an integer. A kernel adds the exponent's bias
  // here too, which being odd decides the ties.
  constexpr float kRounder = 0x1.8p23F + 127;
  float twos = std::fma(x, 0x1.715476p0F, kRounder) - kRounder;
  float rest = std::fma(twos, -0x1.62e430p-1F, x);
  float series = 0;
  for (float term : {0x1.0fa7d8p-7F, 0x1.573ad0p-5F, 0x1.555a6ep-3F,
                     0x1.fffdc4p-2F, 0x1.fffff6p-1F, 1.0F})
    series = std::fma(series, rest, term);
  return {series, twos < -126 ? 0 : std::ldexp(1.0F, static_cast<int>(twos))};
}

float reference::exp(float x) {
  if (std::isnan(x))
    return x;
  auto [series, power] = splitExp(std::clamp(x, -88.0F, 89.0F));
  return series * power;
}

float reference::sigmoid(float x) {
  if (std::isnan(x))
    return x;
  auto [series, power] = splitExp(-std::clamp(x, -88.0F, 88.0F));
  float sum = std::fma(series, power, 1.0F);
  return sum > 0x1p126F ? 0 : 1 / sum;
}

float reference::log(float x, bool isBinary) {
  if (x <= 0 || !std::isfinite(x))
    return std::log(x);
  auto [power, near] = splitNearOne(x, 0x1.6a09e6p-1F);
  float rest = near - 1;
  float series = polynomial(
      rest, {0x1.65c874p-4, -0x1.250586p-3, 0x1.31855ep-3, -0x1.535d16p-3,
             0x1.98d2b8p-3, -0x1.00049ap-2, 0x1.5556f4p-2, -0x1.fffffap-2});
  rest = std::fma(series * rest, rest, rest);
  return isBinary ? std::fma(rest, std::numbers::log2e_v<float>, power)
                  : std::fma(power, 0x1.62e430p-1F, rest);
}

float reference::log1p(float x) {
  float rounded = 1 + x;
  if (rounded == 1 || rounded == INFINITY)
    return x;
  return reference::log(rounded) * (x / (rounded - 1));
}

float reference::sqrt(float x) {
  if (x <= 0 || !std::isfinite(x))
    return std::sqrt(x);
  if (x < 0x1p-64F)
    return reference::sqrt(x * 0x1p64F) * 0x1p-32F;
  auto inverse =
      std::bit_cast<float>(0x5F400000 - (std::bit_cast<uint32_t>(x) >> 1));
  for (int step = 0; step < 3; ++step)
    inverse *= std::fma(x * inverse, inverse * -0.5F, 1.5F);
  float root = x * inverse;
  return std::fma(std::fma(-root, root, x), inverse * 0.5F, root);
}

float reference::tanh(float x) {
  if (std::abs(x) < 0.55F)
    return x * polynomial(x * x, {0x1.0d4f62p-6, -0x1.af7c96p-5, 0x1.10cef4p-3,
                                  -0x1.555452p-2, 1});
  return std::copysign(1 - 2 / (reference::exp(2 * std::abs(x)) + 1), x);
}

std::array<uint32_t, 4> reference::philox(std::array<uint32_t, 4> counter,
                                          std::array<uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    uint64_t first = uint64_t{0xD251'1F53} * counter[0];
    uint64_t second = uint64_t{0xCD9E'8D57} * counter[2];
    counter = {static_cast<uint32_t>(second >> 32) ^ counter[1] ^ key[0],
               static_cast<uint32_t>(second),
               static_cast<uint32_t>(first >> 32) ^ counter[3] ^ key[1],
               static_cast<uint32_t>(first)};
    key[0] += 0x9E37'79B9;
    key[1] += 0xBB67'AE85;
  }
  return counter;
}

uint64_t reference::randomBits(uint64_t seed, uint64_t offset,
                               uint64_t stream) {
  auto word = [](uint64_t x, int at) {
    return static_cast<uint32_t>(x >> 32 * at);
  };
  std::array<uint32_t, 4> words = philox(
      {word(offset, 0), word(offset, 1), word(stream, 0), word(stream, 1)},
      {word(seed, 0), word(seed, 1)});
  return uint64_t{words[1]} << 32 | words[0];
}

int64_t reference::toWeight(float probability) {
  if (std::isnan(probability))
    return 0;
  return static_cast<int64_t>(std::fmaf(probability, kUnitWeight, 0.5F));
}
