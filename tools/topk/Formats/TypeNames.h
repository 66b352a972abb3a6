// What each format calls an element type.

#ifndef TOPK_TOOLS_FORMATS_TYPENAMES_H
#define TOPK_TOOLS_FORMATS_TYPENAMES_H

#include "topk/Support/ElementType.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace topk::formats {

struct TypeNames {
  ElementType type;
  /// The name in NumPy or ml_dtypes, which messages use.
  std::string_view numpy;
  /// The code in a .npy header, without its byte order. It is empty for a type
  /// that is saved as raw bytes.
  std::string_view npy;
  std::string_view safetensors;
};

inline constexpr auto kTypeNames = std::to_array<TypeNames>({
    {ElementType::F8E4M3, "float8_e4m3fn", "", "F8_E4M3"},
    {ElementType::F8E5M2, "float8_e5m2", "", "F8_E5M2"},
    {ElementType::BF16, "bfloat16", "", "BF16"},
    {ElementType::F16, "float16", "f2", "F16"},
    {ElementType::F32, "float32", "f4", "F32"},
    {ElementType::F64, "float64", "f8", "F64"},
    {ElementType::I8, "int8", "i1", "I8"},
    {ElementType::I16, "int16", "i2", "I16"},
    {ElementType::I32, "int32", "i4", "I32"},
    {ElementType::I64, "int64", "i8", "I64"},
    {ElementType::U8, "uint8", "u1", "U8"},
    {ElementType::U16, "uint16", "u2", "U16"},
    {ElementType::U32, "uint32", "u4", "U32"},
    {ElementType::U64, "uint64", "u8", "U64"},
});

inline const TypeNames &namesOf(ElementType type) {
  return *std::ranges::find(kTypeNames, type, &TypeNames::type);
}

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_TYPENAMES_H
