// The element types of a kernel's matrices.

#ifndef TOPK_SUPPORT_ELEMENTTYPE_H
#define TOPK_SUPPORT_ELEMENTTYPE_H

namespace topk {

enum class ElementType { F16, BF16, F32, F64, I32, I64 };

constexpr int byteSize(ElementType type) {
  switch (type) {
  case ElementType::F16:
  case ElementType::BF16:
    return 2;
  case ElementType::F32:
  case ElementType::I32:
    return 4;
  case ElementType::F64:
  case ElementType::I64:
    return 8;
  }
  return 0;
}

constexpr bool isFloat(ElementType type) {
  return type != ElementType::I32 && type != ElementType::I64;
}

} // namespace topk

#endif // TOPK_SUPPORT_ELEMENTTYPE_H
