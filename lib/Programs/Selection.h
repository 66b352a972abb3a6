// One row of a selection, as its options define it: which entries compete, how
// they rank, and where the winners go. Select.cpp finds the winners.

#ifndef TOPK_LIB_PROGRAMS_SELECTION_H
#define TOPK_LIB_PROGRAMS_SELECTION_H

#include "IndexMap.h"
#include "ScoreMatrix.h"

namespace topk::programs {

/// The scores are carried as ScoreMatrix.h describes.
using Scores = dsl::Set<dsl::Float>;
using Score = dsl::Entry<dsl::Float>;

class Selection {
public:
  /// Declares the arguments of `selectSignature`.
  explicit Selection(const SelectOptions &options);

  /// The lower the key, the better the entry.
  dsl::UInt key(Score entry) const;

  void write(Scores winners,
             dsl::SourceLocation here = dsl::SourceLocation::current()) const;
  void noteShortRow() const;

  const SelectOptions options;

private:
  /// Where the row's scores are: in which matrix and row, and from which column
  /// on.
  struct Place {
    const ScoreMatrix &matrix;
    dsl::Int row, first;
  };

  Place findScores() const;
  dsl::Window<dsl::Float> load(dsl::Int::Arg from = 0,
                               dsl::Int::Arg to = INT64_MAX) const;
  dsl::Int readLimit() const;
  dsl::Window<dsl::Float> loadWindow() const;
  dsl::Int readK() const;
  dsl::Float::Arg worstScore() const { return type.extreme(options.largest); }
  std::optional<dsl::Sink<dsl::Float>> makeSink() const;
  void writeKth(dsl::UInt worstRank) const;
  void writeMasked(dsl::UInt worstKey) const;

  Signature signature;
  ScoreType type;
  // The arguments are in the signature's order. Those that it lacks are absent.
  ScoreMatrix scores;
  std::optional<ScoreMatrix> stack;
  OptionalIntegers starts, limits;
  dsl::Matrix<dsl::Int> indices;
  std::optional<ScoreMatrix> values;
  OptionalIntegers counts;
  std::optional<ScoreMatrix> kth;
  std::optional<dsl::Trace> trace;
  dsl::Int padIndex;
  OptionalIntegers ks;
  IndexMap map;
  OptionalIntegers rawIndices;
  std::optional<ScoreMatrix> masked;
  Place place;

public:
  const dsl::Window<dsl::Float> window;
  const dsl::Int k;

private:
  /// Absent with a mask.
  std::optional<dsl::Sink<dsl::Float>> out;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_SELECTION_H
