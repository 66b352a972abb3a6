// Tells whether two names, or a name and a standard stream, are one file.

#ifndef TOPK_TOOLS_FILEIDENTITY_H
#define TOPK_TOOLS_FILEIDENTITY_H

#include <optional>
#include <string>
#include <sys/stat.h>

namespace topk::command {

/// In place of a path, this stands for standard input or standard output.
inline constexpr std::string_view kStandardStream = "-";

struct FileIdentity {
  dev_t device;
  ino_t inode;
  /// The kind of file, such as S_IFREG.
  mode_t kind;

  bool isPipe() const { return kind == S_IFIFO || kind == S_IFSOCK; }
  bool operator==(const FileIdentity &) const = default;
};

/// `standard` is the descriptor that "-" stands for. If there is no such file,
/// errno says why.
inline std::optional<FileIdentity> identify(const std::string &path,
                                            int standard) {
  struct stat status;
  if ((path == kStandardStream ? fstat(standard, &status)
                               : stat(path.c_str(), &status)) != 0)
    return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino, status.st_mode & S_IFMT};
}

} // namespace topk::command

#endif // TOPK_TOOLS_FILEIDENTITY_H
