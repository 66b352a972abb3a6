// How remarks name a line of a program.

#ifndef TOPK_DIALECT_TOPK_UTILS_SOURCELINE_H
#define TOPK_DIALECT_TOPK_UTILS_SOURCELINE_H

#include "mlir/IR/Location.h"

#include <string>

namespace topk::ir {

/// As in "beam.cpp:9". The file's folder is left out.
std::string spellLine(mlir::Location loc);

} // namespace topk::ir

#endif // TOPK_DIALECT_TOPK_UTILS_SOURCELINE_H
