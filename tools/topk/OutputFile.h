// Files that appear whole or not at all.

#ifndef TOPK_TOOLS_OUTPUTFILE_H
#define TOPK_TOOLS_OUTPUTFILE_H

#include "FileIdentity.h"

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>

namespace topk::command {

/// Writes to a temporary file beside the destination, which is removed on an
/// error or an interrupt. Standard output, a device or a pipe is written
/// directly, since it cannot be replaced. At most two may be written at once.
class OutputFile {
public:
  /// Throws ErrorKind::BadInput if `path` cannot be written, or is a terminal.
  /// Creates nothing.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  /// What a message calls the file.
  std::string name() const;
  /// The ending that names a format, in lower case and with its dot, or "".
  std::string extension() const;

  bool isDirect() const { return destination.empty(); }
  /// True for "-", and for another name of the same file, such as /dev/stdout.
  bool isStandardOutput() const;
  bool isSameAs(const OutputFile &other) const;

  /// These throw ErrorKind::BadInput.
  [[noreturn]] void refuse(const std::string &problem) const;
  void refuseToOverwrite(const std::string &input) const;
  void requireSpace(uintmax_t bytes) const;

  void write(std::span<const std::byte> bytes);
  void close();

  /// Puts all of the files in place, or none. They must be closed.
  static void commit(std::span<OutputFile *const> files);

private:
  /// Throws for the failure that errno describes.
  [[noreturn]] void fail() const;
  /// Opens the file on first use.
  std::FILE *stream();
  std::FILE *openTemporary();
  void sync();
  void install();
  void uninstall() noexcept;

  std::string path;
  /// The file that `path` named at first, if there was one.
  std::optional<FileIdentity> existing;
  /// `path` with its links followed; empty if it is written directly.
  std::filesystem::path destination;
  std::filesystem::path temporary;
  std::FILE *opened = nullptr;
  size_t unsyncedBytes = 0;
  /// Whether `temporary` now names the destination's old contents.
  bool exchanged = false;
};

} // namespace topk::command

#endif // TOPK_TOOLS_OUTPUTFILE_H
