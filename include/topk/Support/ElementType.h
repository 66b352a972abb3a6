// The element types of a kernel's matrices.

#ifndef TOPK_SUPPORT_ELEMENTTYPE_H
#define TOPK_SUPPORT_ELEMENTTYPE_H

namespace topk {

/// In the order of the C API's topk_type.
enum class ElementType {
  F16,
  BF16,
  F32,
  F64,
  I32,
  I64,
  I8,
  I16,
  U8,
  U16,
  U32,
  U64,
  /// float8_e4m3fn, which has no infinities.
  F8E4M3,
  F8E5M2,
};

constexpr int byteSize(ElementType type) {
  switch (type) {
    using enum ElementType;
  case I8:
  case U8:
  case F8E4M3:
  case F8E5M2:
    return 1;
  case F16:
  case BF16:
  case I16:
  case U16:
    return 2;
  case F32:
  case I32:
  case U32:
    return 4;
  case F64:
  case I64:
  case U64:
    return 8;
  }
  return 0;
}

constexpr bool isFloat(ElementType type) {
  using enum ElementType;
  return type == F16 || type == BF16 || type == F32 || type == F64 ||
         type == F8E4M3 || type == F8E5M2;
}

constexpr bool isUnsigned(ElementType type) {
  using enum ElementType;
  return type == U8 || type == U16 || type == U32 || type == U64;
}

/// Whether it can hold a column, and the -1 that pads a list of them.
constexpr bool isIndexType(ElementType type) {
  return type == ElementType::I32 || type == ElementType::I64;
}

/// The type in which a kernel holds an element that it has read. No element
/// loses anything by it; one of U32 or U64 keeps its bits.
constexpr ElementType valueType(ElementType type) {
  if (!isFloat(type))
    return byteSize(type) == 8 ? ElementType::I64 : ElementType::I32;
  if (type == ElementType::F8E5M2)
    return ElementType::F16;
  return type == ElementType::F8E4M3 ? ElementType::F32 : type;
}

/// Whether a launch can pass a scalar of it.
constexpr bool isScalarType(ElementType type) {
  return byteSize(type) >= 4 && !isUnsigned(type);
}

} // namespace topk

#endif // TOPK_SUPPORT_ELEMENTTYPE_H
