// Scores of any element type, behind one interface.
//
// A set's type is fixed in C++, so every score travels as a Float. An integer
// is *carried* as the float that has its bits; only ScoreType knows its value.

#ifndef TOPK_LIB_PROGRAMS_SCOREMATRIX_H
#define TOPK_LIB_PROGRAMS_SCOREMATRIX_H

#include "topk/DSL/DSL.h"

#include <variant>

namespace topk::programs {

/// What the carried scores of one element type mean.
class ScoreType {
public:
  explicit ScoreType(ElementType type) : type(type) {}

  /// The score's value in 64 bits. A large integer is rounded.
  dsl::Float toDouble(dsl::Float score) const;

  /// An integer that rises with the score, and a score that has this key.
  dsl::UInt toKey(dsl::Float score, NanOrder nan) const;
  dsl::Float fromKey(dsl::UInt key) const;

  /// The score that has these bits.
  dsl::Float fromBits(dsl::UInt bits) const;

  /// The type's lowest score, or its highest.
  dsl::Float::Arg extreme(bool lowest) const;
  /// What stands for the score of no entry: NaN, or for integers 0.
  dsl::Float::Arg missing() const;

private:
  /// What turns an integer's bits into its key, and back.
  dsl::UInt flipSign(dsl::UInt bits) const;

  ElementType type;
};

/// A Matrix of any element type, whose elements are read and written as carried
/// scores.
class ScoreMatrix {
public:
  ScoreMatrix(std::string_view name, ElementType type,
              const dsl::Layout &layout,
              dsl::SourceLocation here = dsl::SourceLocation::current());

  dsl::Int rows() const;
  dsl::Int columns() const;

  dsl::Float at(dsl::Int row, dsl::Int column, dsl::Float::Arg otherwise) const;
  dsl::Window<dsl::Float> load(dsl::Int row, dsl::Int::Arg from = 0,
                               dsl::Int::Arg to = INT64_MAX) const;
  void store(dsl::Set<dsl::Float> scores) const;
  void write(dsl::Int::Arg column, dsl::Float score) const;

  /// The matrix as a sink's output, to which an entry writes `scoreOf(entry)`.
  template <typename T, typename Function>
  typename dsl::Sink<T>::Output asOutput(Function scoreOf,
                                         dsl::Float::Arg padding) const {
    if (const auto *floats = std::get_if<Floats>(&matrix))
      return {*floats, scoreOf, padding};
    return {std::get<Integers>(matrix),
            [=](dsl::Entry<T> e) { return bitsOf(scoreOf(e)); },
            bitsOf(padding)};
  }

private:
  using Floats = dsl::Matrix<dsl::Float>;
  using Integers = dsl::Matrix<dsl::UInt>;
  using Either = std::variant<Floats, Integers>;

  Either matrix;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_SCOREMATRIX_H
