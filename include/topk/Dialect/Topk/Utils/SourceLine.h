// How remarks and errors name a line of a program.

#ifndef TOPK_DIALECT_TOPK_UTILS_SOURCELINE_H
#define TOPK_DIALECT_TOPK_UTILS_SOURCELINE_H

#include "mlir/IR/Location.h"

#include <string>

namespace topk::ir {

/// As in "beam.cpp:9". The file's folder is left out.
std::string spellLine(mlir::Location loc);

/// How an error begins, as in "src/beam.cpp:9:14: ". A column of 0 is left out,
/// and a location without a file gives nothing.
std::string spellPlace(llvm::StringRef file, unsigned line, unsigned column);
std::string spellPlace(mlir::Location loc);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_UTILS_SOURCELINE_H
