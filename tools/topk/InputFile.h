// Reads a file, a pipe or standard input into memory.

#ifndef TOPK_TOOLS_INPUTFILE_H
#define TOPK_TOOLS_INPUTFILE_H

#include <cstdint>
#include <functional>
#include <string>

namespace topk::command {

/// The most bytes that a pipe may deliver, or an archive's array unpack to. It
/// is half of the memory, since a selection holds its scores twice.
uint64_t mostInputBytes();

/// `checkStart` sees the first bytes, so that it can refuse a large or endless
/// input without the rest being read.
std::string
readFile(const std::string &path,
         const std::function<void(std::string_view)> &checkStart = {});

/// What a message calls the input at `path`.
std::string nameOfInput(const std::string &path);

} // namespace topk::command

#endif // TOPK_TOOLS_INPUTFILE_H
