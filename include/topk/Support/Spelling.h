// The words for element types. Bundles store them, so they must never change.

#ifndef TOPK_SUPPORT_SPELLING_H
#define TOPK_SUPPORT_SPELLING_H

#include "topk/Support/ElementType.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace topk {

template <typename T>
struct Spelling {
  const char *word;
  T value;
};

inline constexpr auto kElementTypes =
    std::to_array<Spelling<ElementType>>({{"f32", ElementType::F32},
                                          {"f16", ElementType::F16},
                                          {"bf16", ElementType::BF16},
                                          {"f64", ElementType::F64},
                                          {"i32", ElementType::I32},
                                          {"i64", ElementType::I64},
                                          {"i8", ElementType::I8},
                                          {"i16", ElementType::I16},
                                          {"u8", ElementType::U8},
                                          {"u16", ElementType::U16},
                                          {"u32", ElementType::U32},
                                          {"u64", ElementType::U64},
                                          {"f8e4m3", ElementType::F8E4M3},
                                          {"f8e5m2", ElementType::F8E5M2}});

/// A value that has no word is given as its number.
template <typename T, size_t N>
std::string spell(const std::array<Spelling<T>, N> &spellings, T value) {
  for (const Spelling<T> &spelling : spellings)
    if (spelling.value == value)
      return spelling.word;
  return std::to_string(static_cast<int>(value));
}

inline std::string spell(ElementType type) {
  return spell(kElementTypes, type);
}

template <typename T, size_t N>
std::optional<T> findSpelled(const std::array<Spelling<T>, N> &spellings,
                             std::string_view word) {
  for (const Spelling<T> &spelling : spellings)
    if (spelling.word == word)
      return spelling.value;
  return std::nullopt;
}

} // namespace topk

#endif // TOPK_SUPPORT_SPELLING_H
