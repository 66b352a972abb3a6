// What a program takes.

#ifndef TOPK_SUPPORT_SIGNATURE_H
#define TOPK_SUPPORT_SIGNATURE_H

#include "topk/Support/ElementType.h"
#include "topk/Support/Extent.h"
#include "topk/Support/ProgramName.h"
#include "topk/Support/Shape.h"

#include <vector>

namespace topk {

struct Parameter {
  /// A matrix that the program never touches counts as an input. One that it
  /// both reads and writes is InOut.
  enum class Role { Scalar, Input, Output, InOut };

  std::string name;
  ElementType type = ElementType::F32;
  Role role = Role::Scalar;
  /// Whether a matrix may have a column stride other than 1.
  bool strided = false;
  Extent rows, columns;
  /// Whether a launch may leave the matrix out, which makes it empty.
  bool optional = false;

  bool isMatrix() const { return role != Role::Scalar; }
  bool isWritten() const { return role == Role::Output || role == Role::InOut; }
  bool operator==(const Parameter &) const = default;
};

/// The first matrix gives a launch its rows, and the planner its columns. An
/// extent named "k" gives the planner its k.
struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  /// For a shipped program, the value that each option has if it is left out.
  OptionWords defaults;

  // The rest help the planner, and never change a result.

  /// Whether it estimates from its first matrix, or selects a known number of
  /// entries from it, and so means to read it once.
  bool estimates = false;
  /// Whether such a selection is all that it does with that matrix.
  bool onlySelects = false;
  /// Whether it selects a number of entries that only the kernel knows.
  bool selectsAnySize = false;
  /// Whether it reads so much else for each entry that a thread with only 64
  /// registers would spill.
  bool needsRegisters = false;
  /// The most entries that its selections take, if it fixes that, or else 0.
  int32_t fixedK = 0;
  /// If it only ranks, reduces, tabulates and stores sets of constant size,
  /// the largest of those, or else 0.
  int32_t fixedEntries = 0;
  /// Whether it has a sink that sorts.
  bool sorts = true;
  /// If it writes groups of its first matrix and needs no buffer: their bins,
  /// or else 0, and the slots of a block, or 1 if only the kernel knows those.
  int32_t groupBins = 0, groupBlock = 1;

  bool operator==(const Signature &) const = default;
};

/// Returns why no launch could fit the signature, if none could. The functions
/// below take only a signature that has no such fault.
std::optional<std::string> findFault(const Signature &signature);

/// The parameter that gives a launch its rows and its columns.
const Parameter &firstMatrix(const Signature &signature);

/// Every shape that a launch can have. Without an extent named "k", k is 0.
ShapeRange shapesOf(const Signature &signature);

/// The names of a kernel's arguments: the parameters, and then the two that
/// KernelABI.h adds.
std::vector<std::string> kernelArguments(const Signature &signature);

} // namespace topk

#endif // TOPK_SUPPORT_SIGNATURE_H
