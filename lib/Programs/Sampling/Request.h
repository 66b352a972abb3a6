// Whose row this is, and the settings that it is sampled under.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_REQUEST_H
#define TOPK_LIB_PROGRAMS_SAMPLING_REQUEST_H

#include "../Arguments.h"
#include "Pool.h"

namespace topk::programs::sampling {

inline constexpr int kMostCandidates = 8192;

/// A *sequence* has one row, and one more for each of its drafts.
struct Sequence {
  /// Declares the logits, and then the drafts and the request index.
  explicit Sequence(const Options &options);

  /// The sequence's draft at a position, or -1 if there is none.
  Int draftAt(Int::Arg position) const;

  int draftCount;
  /// The extent of a matrix that has a row for each row of logits.
  Extent rows;
  Matrix<Float> logits;
  /// Which sequence this is, and which of its rows.
  Owner own;
  Int position;
  std::optional<Matrix<Int>> drafts;
  /// Where its settings and its history are.
  Owner request;
};

/// What top-p is a share of.
enum class Convention {
  /// The tokens that top-k keeps.
  HuggingFace,
  /// Those that top-k and min-p keep.
  Vllm,
  /// All of them.
  Sglang
};

/// The filters that keep every token that ties with the last one.
enum class KeptTies { None, TopK, All };

/// The settings that decide a token from processed logits, each in its range.
struct Request {
  /// `vocabulary` counts the tokens of the whole row.
  Request(const Options &options, const Sequence &sequence, Int vocabulary);

  /// The logarithm of a token's probability over that of one with `other`.
  Float depth(Float logit, Float other) const {
    return select(logit == other, 0, (logit - other) * coldness);
  }

  Convention convention;
  KeptTies keptTies;
  /// Which parameters the kernel has. Their values may still turn them off.
  bool hasTemperature, hasTopK, hasTopP, hasMinP;

  /// It is 1 for a greedy row, and so is its inverse.
  Float temperature = 1, coldness = 1;
  Bool isGreedy = false;
  /// Which filters apply to this row. A greedy one has only a top-k, of 1.
  Bool cutsByCount = false, cutsByMass = false, cutsByDepth = false;
  /// If its filter is off, k is INT32_MAX, and min-p's floor is -inf.
  Int k = 0;
  Float topP = 1, floor = 0;
};

/// What decides a row's random numbers.
struct Seed {
  Seed(const Options &options, const Sequence &sequence);

  /// The row's 64 random bits.
  UInt drawBits() const { return philox(key, offset, stream); }

  UInt key = 0, offset = 0, stream = 0;
};

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_REQUEST_H
