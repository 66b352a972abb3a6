// Files that appear whole or not at all.

#ifndef TOPK_TOOLS_OUTPUTFILE_H
#define TOPK_TOOLS_OUTPUTFILE_H

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>

namespace topk::command {

/// Writes to a temporary file beside the destination, which is removed on an
/// error or an interrupt. A device or a pipe is written directly, since it
/// cannot be replaced. At most two may exist at once.
class OutputFile {
public:
  /// Throws ErrorKind::BadInput if `path` cannot be written. Creates nothing.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  /// Whether committing would replace the file that `other` names.
  bool replaces(const std::string &other) const;

  /// Throws ErrorKind::BadInput if the disk has no room for `bytes`.
  void requireSpace(uintmax_t bytes) const;

  void write(std::span<const std::byte> bytes);

  /// Puts all of the files in place, or none.
  static void commit(std::span<OutputFile *const> files);

private:
  [[noreturn]] void fail() const;
  void open();
  void close();
  void install();
  void uninstall() noexcept;

  std::string path;
  /// `path` with its links followed; empty if it is written directly.
  std::filesystem::path destination;
  std::filesystem::path temporary;
  std::FILE *stream = nullptr;
  /// Whether `temporary` now names the destination's old contents.
  bool exchanged = false;
};

} // namespace topk::command

#endif // TOPK_TOOLS_OUTPUTFILE_H
