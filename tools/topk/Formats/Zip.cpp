// Turns libarchive's handles and status codes into objects and exceptions.

#include "Zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <stdexcept>

using namespace topk;
using namespace topk::formats;

/// How many bytes are read, unpacked or written at a time.
constexpr uint64_t kStep = 1 << 20;

[[noreturn]] static void rejectDamaged(const std::string &problem) {
  reject("the zip archive is truncated or damaged: " + problem);
}

static std::string lastError(archive *handle) {
  const char *text = archive_error_string(handle);
  std::string_view problem = text ? text : "an error";
  return "libarchive reports " + quote(problem.substr(0, problem.find('\n')));
}

static ArchiveHandle openZip(Bytes file) {
  ArchiveHandle reader(archive_read_new(), archive_read_free);
  if (!reader)
    throw std::bad_alloc();
  archive_read_support_format_zip_seekable(reader.get());
  // libarchive gets the checksum wrong if it sees 4 GiB or more as one block.
  if (archive_read_open_memory2(reader.get(), file.data(), file.size(),
                                kStep) != ARCHIVE_OK)
    rejectDamaged("it has no directory of entries at its end");
  return reader;
}

/// Returns null after the last entry.
static archive_entry *nextEntry(archive *reader) {
  archive_entry *entry = nullptr;
  int status = archive_read_next_header(reader, &entry);
  if (status == ARCHIVE_EOF)
    return nullptr;
  if (status != ARCHIVE_OK || !archive_entry_pathname(entry))
    rejectDamaged(lastError(reader));
  return entry;
}

std::vector<ZipEntry> formats::listZip(Bytes file) {
  ArchiveHandle reader = openZip(file);
  std::vector<ZipEntry> entries;
  while (archive_entry *entry = nextEntry(reader.get()))
    entries.push_back({archive_entry_pathname(entry),
                       static_cast<uint64_t>(archive_entry_size(entry)),
                       entries.size()});
  return entries;
}

/// Returns fewer than `count` bytes if the entry ends first.
static std::vector<std::byte> unpack(archive *reader, uint64_t count) {
  std::vector<std::byte> data;
  while (data.size() < count) {
    uint64_t filled = data.size();
    uint64_t step = std::min(count - filled, kStep);
    if (filled + step > data.capacity())
      data.reserve(std::min(count, 2 * (filled + step)));
    data.resize(filled + step);
    la_ssize_t unpacked = archive_read_data(reader, &data[filled], step);
    if (unpacked < 0)
      rejectDamaged(lastError(reader));
    data.resize(filled + unpacked);
    if (unpacked == 0)
      break;
  }
  return data;
}

std::vector<std::byte> formats::unzip(Bytes file, const ZipEntry &entry,
                                      uint64_t begin, uint64_t end) {
  ArchiveHandle handle = openZip(file);
  archive *reader = handle.get();
  for (size_t skipped = 0; skipped < entry.position; ++skipped)
    nextEntry(reader);
  if (archive_entry_is_encrypted(nextEntry(reader)))
    reject(quote(entry.name) + " is encrypted; unpack the archive first");
  // NumPy uses no other method, and some others allocate whatever window the
  // file asks for.
  std::string_view method = archive_format_name(reader);
  if (!method.ends_with("(uncompressed)") && !method.ends_with("(deflation)"))
    reject(quote(entry.name) + " is compressed by a method other than deflate; "
                               "unpack the archive first");

  unpack(reader, begin);
  std::vector<std::byte> data = unpack(reader, end - begin);
  // The checksum is compared only once the reader has met the entry's end.
  if (data.size() != end - begin ||
      (end == entry.size && !unpack(reader, 1).empty()))
    rejectDamaged(quote(entry.name) + " does not unpack to the " +
                  std::to_string(entry.size) + " bytes that it claims");
  return data;
}

ZipWriter::ZipWriter(std::function<void(Bytes)> sink)
    : sink(std::move(sink)), writer(archive_write_new(), archive_write_free) {
  if (!writer)
    throw std::bad_alloc();
  archive_write_set_format_zip(writer.get());
  archive_write_zip_set_compression_store(writer.get());
  // Otherwise the file is padded to whole blocks of a tape.
  archive_write_set_bytes_per_block(writer.get(), 0);
  auto append = [](archive *, void *text, const void *data,
                   size_t size) -> la_ssize_t {
    static_cast<std::string *>(text)->append(static_cast<const char *>(data),
                                             size);
    return size;
  };
  flush(archive_write_open(writer.get(), &pending, nullptr, append, nullptr) ==
        ARCHIVE_OK);
}

void ZipWriter::flush(bool succeeded) {
  if (!succeeded)
    throw std::runtime_error("cannot make a zip archive: " +
                             lastError(writer.get()));
  sink(asBytes(pending));
  pending.clear();
}

void ZipWriter::beginEntry(const std::string &name, int64_t size) {
  // The entry has no date, so equal arrays give equal files.
  std::unique_ptr<archive_entry, void (*)(archive_entry *)> entry(
      archive_entry_new(), archive_entry_free);
  if (!entry)
    throw std::bad_alloc();
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), size);
  flush(archive_write_header(writer.get(), entry.get()) == ARCHIVE_OK);
}

void ZipWriter::write(Bytes bytes) {
  while (!bytes.empty()) {
    la_ssize_t written = archive_write_data(writer.get(), bytes.data(),
                                            std::min(bytes.size(), kStep));
    flush(written > 0);
    bytes = bytes.subspan(written);
  }
}

void ZipWriter::finish() {
  flush(archive_write_close(writer.get()) == ARCHIVE_OK);
}
