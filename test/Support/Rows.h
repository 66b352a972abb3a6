// Rows of scores for tests.

#ifndef TOPK_TEST_SUPPORT_ROWS_H
#define TOPK_TEST_SUPPORT_ROWS_H

#include "topk/Reference/Elements.h"

#include <cstdint>
#include <random>
#include <span>
#include <vector>

namespace topk::test {

using reference::Bits;
using Random = std::mt19937_64;
using Row = std::vector<Bits>;

/// The encoding of `value`, or of a neighbour if the type does not hold it.
/// An integer type takes the bits of the float of its size.
Bits encodeScore(ElementType type, double value);

Row rowOf(ElementType type, const std::vector<double> &values);

/// x[i] = i.
Row ramp(ElementType type, int32_t columns);

/// Consecutive encodings from 1.0 up, so all distinct and very close.
Row tight(ElementType type, int32_t columns);

Row constant(ElementType type, int32_t columns, double value);

/// Standard normal scores.
Row normal(ElementType type, int32_t columns, Random &random);

/// Like a language model's: normal scores, and a few that stand far above them.
Row peaked(ElementType type, int32_t columns, Random &random);

/// NaNs of both signs and many payloads.
Row nans(ElementType type, int32_t columns, Random &random);

Row negated(ElementType type, Row row);

struct Distribution {
  const char *name;
  Row (*draw)(ElementType type, int32_t columns, Random &random);
};

/// Normal, narrow, equal, ascending, zeros, masked and drift.
std::span<const Distribution> benchmarkDistributions();

/// Special values, ties, crowded bins and patterns that may mislead a sample.
std::span<const Distribution> hostileDistributions();

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_ROWS_H
