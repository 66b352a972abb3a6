// Matches a call's named arguments to a program's parameters.

#ifndef TOPK_RUNTIME_BINDING_H
#define TOPK_RUNTIME_BINDING_H

#include "Shape.h"
#include "topk/Support/Device.h"
#include "topk/Support/Signature.h"
#include "topk/topk.h"

#include <array>
#include <span>

namespace topk {

class Binding {
public:
  /// Throws ErrorKind::BadInput with the name of the argument at fault. It
  /// allocates nothing otherwise, and never looks at device memory.
  Binding(const Signature &signature, std::span<const topk_argument> given,
          int32_t capacity);

  const Shape &shape() const { return extents; }
  /// As KernelABI.h describes them.
  std::span<const Argument> arguments() const { return {list.data(), count}; }

private:
  Shape extents;
  std::array<Argument, kMaxKernelArguments> list;
  size_t count = 0;
};

} // namespace topk

#endif // TOPK_RUNTIME_BINDING_H
