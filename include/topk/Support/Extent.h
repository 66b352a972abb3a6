// What a program requires of a matrix's shape.

#ifndef TOPK_SUPPORT_EXTENT_H
#define TOPK_SUPPORT_EXTENT_H

#include <cstdint>
#include <string>
#include <variant>

namespace topk {

/// The rows or the columns that a matrix must have: any number, a given one, or
/// as many as every other extent of the same name. In a name's place may stand
/// a formula, such as "k * 4 + 3", ">= rows" or "<= 4096".
using Extent = std::variant<std::monostate, int32_t, std::string>;

inline constexpr std::monostate kAnyExtent;

} // namespace topk

#endif // TOPK_SUPPORT_EXTENT_H
