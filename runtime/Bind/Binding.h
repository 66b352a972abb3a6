// Checks a launch's arguments against a program's signature. It looks at
// shapes, strides and addresses, and never at device memory.

#ifndef TOPK_RUNTIME_BINDING_H
#define TOPK_RUNTIME_BINDING_H

#include "Matrices.h"
#include "topk/Support/Export.h"
#include "topk/Support/Formula.h"
#include "topk/Support/Signature.h"

namespace topk {

/// A signature, with its extents parsed and their names numbered, so that a
/// launch handles no text.
class TOPK_EXPORT Binder {
public:
  explicit Binder(Signature signature);

  const Signature signature;

private:
  friend class Binding;

  struct Rule : Formula {
    /// The number of its name. kNoName and kNameOfK come first.
    int slot;
  };
  static constexpr int kNoName = 0, kNameOfK = 1;

  /// For each parameter, those of its rows and of its columns.
  std::vector<std::array<Rule, 2>> rules;
};

/// The arguments of one launch, which are added in the parameters' order. A bad
/// one is thrown as ErrorKind::BadInput, by name. Nothing else allocates.
class TOPK_EXPORT Binding {
public:
  explicit Binding(const Binder &binder) : binder(binder) {}

  /// An optional matrix is left out by a null pointer with no extents.
  void addMatrix(const MatrixRef &matrix);
  void addInteger(int64_t integer);
  void addReal(double real);

  // These two need every argument to have been added.

  const Shape &shape() const { return extents; }
  /// Refuses a workspace that overlaps one of the matrices.
  void checkWorkspace(const MatrixArgument &workspace) {
    matrices.add("workspace", workspace, /*strided=*/false);
  }
  /// Ends the list as KernelABI.h describes, and returns it.
  std::span<const Argument> finish(int32_t capacity);

private:
  /// The first extent that gave a name its value.
  struct Named {
    int32_t value;
    uint8_t parameter, axis;
  };

  const Parameter &next() const { return binder.signature.parameters[count]; }
  void push(const Argument &argument) {
    std::construct_at(&list[count++], argument);
  }
  void checkExtent(uint8_t axis, int32_t actual);
  void defineExtent(uint8_t axis, int32_t actual);
  [[noreturn]] void refuseExtent(uint8_t axis, int32_t actual,
                                 const std::string &wanted) const;

  const Binder &binder;
  Shape extents;
  size_t count = 0;
  bool hasMatrix = false;
  Matrices matrices;
  /// By slot. Each axis of each parameter may bring a name.
  std::array<Named, 2 * kMaxProgramArguments + 2> named;
  uint64_t isNamed = 0;
  // The union leaves the list uninitialised, as clearing it would show in the
  // time of a launch.
  union {
    Argument list[kMaxKernelArguments];
  };
};

} // namespace topk

#endif // TOPK_RUNTIME_BINDING_H
