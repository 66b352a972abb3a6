// Mirrors the sampling in lib/Conversion/TopkToSimt/Estimate.cpp, and that of
// simt::Splitters, in a kernel that has a trace and so no salt. The fuzzer
// counts the rows that do mislead the first, and the mutation tests fail if
// none misleads the second.

#include "Misleading.h"

using namespace topk;
using namespace topk::test;

constexpr uint32_t kGoldenStep = 0x9E3779B9;
constexpr int kVectorBytes = 16;

Row test::misleading(const SelectOptions &options, int32_t columns,
                     const Sampling &sampling, Bias bias, Random &random) {
  ElementType type = options.scoreType;
  Row row = normal(type, columns, random);
  int64_t width = options.stridedColumns ? 1 : kVectorBytes / byteSize(type);
  int64_t first =
      sampling.begin + (-(sampling.offset + sampling.begin) & (width - 1));
  int64_t vectors = (sampling.end - first) / width;
  if (vectors <= 0)
    return row;

  bool high = options.largest == (bias == Bias::TooGood);
  std::normal_distribution<> outlier(high ? 64 : -64, 8);
  for (int thread = 0; thread < sampling.threads; ++thread) {
    int64_t vector = (int64_t{thread * kGoldenStep} * vectors) >> 32;
    for (int64_t i = 0; i < width; ++i)
      row[first + vector * width + i] = encodeScore(type, outlier(random));
  }
  return row;
}

Row test::crowding(int32_t columns, Random &random) {
  constexpr int kSamples = 32;
  Row row = normal(ElementType::F32, columns, random);
  for (int sample = 0; sample < kSamples; ++sample)
    row[(int64_t{sample * kGoldenStep} * columns) >> 32] =
        encodeScore(ElementType::F32, 1000 + sample);
  return row;
}
