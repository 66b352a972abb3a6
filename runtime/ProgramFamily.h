// Any program but `select`, as the runtime sees it: by its signature alone.

#ifndef TOPK_RUNTIME_PROGRAMFAMILY_H
#define TOPK_RUNTIME_PROGRAMFAMILY_H

#include "KernelFamily.h"

#include <string_view>

namespace topk {

/// Reads what toString(ProgramName) writes, in any order and with any spacing.
TOPK_EXPORT ProgramName parseProgramName(std::string_view text);

/// Refuses text that a bundle could not hold.
TOPK_EXPORT SavedProgram readSavedProgram(std::string_view text);

/// Undoes what an editor or git may do to a text as it saves it: a byte-order
/// mark, CR LF for LF, and any number of newlines at its end but one.
std::string normalizeSavedText(std::string_view text);

/// How the cache and the bundles know a program. A saved one has its kernel's
/// name, and its text as its only option.
TOPK_EXPORT ProgramName nameOf(const ProgramSource &source,
                               const std::string &kernel);

/// Asks the compiler. A fault in the source is ErrorKind::BadInput.
TOPK_EXPORT Signature describeProgram(const ProgramSource &source);

/// Returns why no launch could fit the signature, if none could.
std::optional<std::string> findFault(const Signature &signature);

/// Whether a kernel that cannot be compiled for a cluster, or for several rows
/// to a block, is compiled for one row in one block instead.
enum class Fallback { No, Yes };

TOPK_EXPORT KernelFamily programFamily(const ProgramSource &source,
                                       const Signature &signature,
                                       Fallback fallback = Fallback::Yes);

/// The parameter that gives a launch its rows and its columns.
const Parameter &firstMatrix(const Signature &signature);

/// Every shape that a launch can have. Without an extent named "k", k is 0.
TOPK_EXPORT ShapeRange shapesOf(const Signature &signature);

} // namespace topk

#endif // TOPK_RUNTIME_PROGRAMFAMILY_H
