// Chooses the order statistic of a sample that makes a safe threshold.

#ifndef TOPK_LIB_CONVERSION_TOPKTOSIMT_SAMPLERANKS_H
#define TOPK_LIB_CONVERSION_TOPKTOSIMT_SAMPLERANKS_H

namespace topk::simt {

/// Each warp picks its `inWarp`-th best sample, and the guess is the
/// `amongWarps`-th best pick. An `inWarp` of 0 means that no guess is safe.
struct SampleRanks {
  int inWarp = 0;
  int amongWarps = 1;
};

/// The ranks whose guess lets few entries through, while the chance that it
/// lets through less than the fraction `share` is at most `missChance`.
/// A sample is the maximum of `elements` entries; samples are independent.
SampleRanks chooseSampleRanks(double share, int warps, int lanes, int elements,
                              double missChance);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_TOPKTOSIMT_SAMPLERANKS_H
