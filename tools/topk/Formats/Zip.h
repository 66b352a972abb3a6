// Zip archives, by way of libarchive.

#ifndef TOPK_TOOLS_FORMATS_ZIP_H
#define TOPK_TOOLS_FORMATS_ZIP_H

#include "Tensor.h"

#include <memory>

struct archive;

namespace topk::formats {

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive *)>;

struct ZipEntry {
  std::string name;
  /// The unpacked size, as the archive claims it.
  uint64_t size;
  /// How many entries precede it.
  size_t position;
};

/// Names that are not ASCII need LC_CTYPE to be a UTF-8 locale.
std::vector<ZipEntry> listZip(Bytes file);

/// Unpacks an entry's bytes from `begin` to `end`, and verifies its checksum if
/// that is its end. Memory grows only as data really arrives, so a false size
/// costs nothing.
std::vector<std::byte> unzip(Bytes file, const ZipEntry &entry, uint64_t begin,
                             uint64_t end);

/// Makes an uncompressed archive, and hands it to `sink` in pieces.
class ZipWriter {
public:
  explicit ZipWriter(std::function<void(Bytes)> sink);
  ZipWriter(const ZipWriter &) = delete;
  ZipWriter &operator=(const ZipWriter &) = delete;

  void beginEntry(const std::string &name, int64_t size);
  void write(Bytes bytes);
  void finish();

private:
  /// Checks a call to libarchive, and passes on what that call wrote.
  void flush(bool succeeded);

  std::function<void(Bytes)> sink;
  /// The sink may throw, so it is not called from within libarchive.
  std::string pending;
  ArchiveHandle writer;
};

} // namespace topk::formats

#endif // TOPK_TOOLS_FORMATS_ZIP_H
