// How a program is named, and what it takes.

#ifndef TOPK_SUPPORT_SIGNATURE_H
#define TOPK_SUPPORT_SIGNATURE_H

#include "topk/Support/ElementType.h"
#include "topk/Support/Extent.h"

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace topk {

/// A shipped program with its options, in the words that bundles store. Their
/// meanings must therefore never change.
struct ProgramName {
  std::string program;
  /// An option at its default is left out, so that a name from before the
  /// option existed still matches.
  std::map<std::string, std::string> options;

  bool operator==(const ProgramName &) const = default;
};

/// Returns text such as "select(order=value, values=yes)".
inline std::string toString(const ProgramName &name) {
  std::string options;
  for (const auto &[option, value] : name.options)
    options += (options.empty() ? "" : ", ") + option + "=" + value;
  return name.program + "(" + options + ")";
}

/// The text of a `.mlir` file.
struct SavedProgram {
  std::string text;
};

using ProgramSource = std::variant<ProgramName, SavedProgram>;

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

  bool isWritten() const { return role == Role::Output || role == Role::InOut; }
  bool operator==(const Parameter &) const = default;
};

/// The first matrix gives a launch its rows, and the planner its columns. An
/// extent named "k" gives the planner its k.
struct Signature {
  std::string name;
  std::vector<Parameter> parameters;

  // The rest help the planner, and never change a result.

  /// Whether it estimates from its first matrix, or selects a known number of
  /// entries from it, and so means to read it once.
  bool estimates = false;
  /// Whether such a selection is all that it does with that matrix.
  bool onlySelects = false;
  /// Whether it selects a number of entries that only the kernel knows.
  bool selectsAnySize = false;
  /// The most entries that its selections take, if it fixes that, or else 0.
  int32_t fixedK = 0;

  bool operator==(const Signature &) const = default;
};

} // namespace topk

#endif // TOPK_SUPPORT_SIGNATURE_H
