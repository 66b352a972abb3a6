// Says what to do with a file in a format that the command does not read.

#ifndef TOPK_TOOLS_FORMATS_OTHERFORMATS_H
#define TOPK_TOOLS_FORMATS_OTHERFORMATS_H

#include <string_view>

namespace topk::formats {

/// Throws if a file that begins with `start` has a well-known signature.
void rejectKnownFormat(std::string_view start, std::string_view fileName);

/// For a file with no signature, which may be text.
[[noreturn]] void rejectUnknownFormat(std::string_view start);

/// The message ends with a shell command that converts the file.
[[noreturn]] void rejectTorchFile(std::string_view fileName);

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_OTHERFORMATS_H
