#include "ScoreMatrix.h"

#include <cmath>

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

Float ScoreType::toDouble(Float score) const {
  if (isFloat(type))
    return toFloat(score, ElementType::F64);
  return isUnsigned(type) ? toFloat(bitsOf(score), ElementType::F64)
                          : toFloat(asInt(bitsOf(score)), ElementType::F64);
}

UInt ScoreType::flipSign(UInt bits) const {
  return isUnsigned(type) ? bits : keyOfInt(asInt(bits));
}

UInt ScoreType::toKey(Float score, NanOrder nan) const {
  return isFloat(type) ? key(score, nan) : flipSign(bitsOf(score));
}

Float ScoreType::fromKey(UInt key) const {
  return isFloat(type) ? scoreOf(key, valueType(type))
                       : floatFromBits(flipSign(key));
}

Float ScoreType::fromBits(UInt bits) const {
  return isFloat(type) ? floatFromBits(bits, valueType(type))
                       : floatFromBits(bits);
}

Float::Arg ScoreType::extreme(bool lowest) const {
  // Writing an infinity to a type that has none saturates.
  if (isFloat(type))
    return lowest ? -INFINITY : INFINITY;
  int valueBits = 8 * byteSize(type) - (isUnsigned(type) ? 0 : 1);
  UInt highest =
      resize(UINT64_MAX >> (64 - valueBits), 8 * byteSize(valueType(type)));
  if (!lowest)
    return floatFromBits(highest);
  return floatFromBits(isUnsigned(type) ? highest.like(0) : ~highest);
}

Float::Arg ScoreType::missing() const {
  if (isFloat(type))
    return NAN;
  return floatFromBits(resize(0, 8 * byteSize(valueType(type))));
}

ScoreMatrix::ScoreMatrix(std::string_view name, ElementType type,
                         const Layout &layout, SourceLocation here)
    : matrix(isFloat(type) ? Either(Floats(name, type, layout, here))
                           : Either(Integers(name, type, layout, here))) {}

Int ScoreMatrix::rows() const {
  return std::visit([](const auto &held) { return held.rows(); }, matrix);
}

Int ScoreMatrix::columns() const {
  return std::visit([](const auto &held) { return held.columns(); }, matrix);
}

Float ScoreMatrix::at(Int row, Int column, Float::Arg otherwise) const {
  if (const auto *floats = std::get_if<Floats>(&matrix))
    return floats->at(row, column, otherwise);
  return floatFromBits(
      std::get<Integers>(matrix).at(row, column, bitsOf(otherwise)));
}

Window<Float> ScoreMatrix::load(Int row, Int::Arg from, Int::Arg to) const {
  if (const auto *floats = std::get_if<Floats>(&matrix))
    return floats->load(row, from, to);
  auto [bits, begin, end] = std::get<Integers>(matrix).load(row, from, to);
  return {bits.map([](Entry<UInt> e) { return floatFromBits(e.score); }), begin,
          end};
}

void ScoreMatrix::store(Set<Float> scores) const {
  if (const auto *floats = std::get_if<Floats>(&matrix))
    return floats->store(scores);
  std::get<Integers>(matrix).store(
      scores.map([](Entry<Float> e) { return bitsOf(e.score); }));
}

void ScoreMatrix::write(Int::Arg column, Float score) const {
  if (const auto *floats = std::get_if<Floats>(&matrix))
    return floats->write(column, score);
  std::get<Integers>(matrix).write(column, bitsOf(score));
}
