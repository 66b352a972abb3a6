// Puts headers before data.

#include "Files.h"

#include <zlib.h>

using namespace topk;

static std::string field(uint64_t value, size_t bytes) {
  return test::bytesOf<uint64_t>({value}).substr(0, bytes);
}

std::string test::rawNpy(const std::string &header, const std::string &data,
                         int version) {
  return "\x93NUMPY" + std::string{static_cast<char>(version), 0} +
         field(header.size(), version == 1 ? 2 : 4) + header + data;
}

std::string test::npy(const std::string &descr, const std::string &shape,
                      const std::string &data, bool fortranOrder) {
  std::string header = "{'descr': '" + descr + "', 'fortran_order': " +
                       (fortranOrder ? "True" : "False") +
                       ", 'shape': " + shape + ", }";
  // With the ten bytes before it and its newline, this ends at byte 128.
  header.resize(117, ' ');
  return rawNpy(header + '\n', data);
}

std::string test::safetensors(const std::string &header,
                              const std::string &data) {
  return field(header.size(), 8) + header + data;
}

static std::string deflated(const std::string &contents) {
  uLongf size = compressBound(contents.size());
  std::string stream(size, '\0');
  compress(reinterpret_cast<Bytef *>(stream.data()), &size,
           reinterpret_cast<const Bytef *>(contents.data()), contents.size());
  // A zip entry has neither zlib's header nor its checksum.
  return stream.substr(2, size - 6);
}

std::string test::zip(const std::vector<ZipMember> &entries) {
  std::string file, directory;
  for (const auto &[name, contents, method, zip64, claimedSize] : entries) {
    std::string data = method == kDeflate ? deflated(contents) : contents;
    uint64_t size = claimedSize.value_or(contents.size());
    uLong checksum = crc32(0, reinterpret_cast<const Bytef *>(contents.data()),
                           contents.size());
    std::string sizes =
        zip64 ? field(UINT64_MAX, 8) : field(data.size(), 4) + field(size, 4);
    std::string extra = zip64 ? field(1, 2) + field(16, 2) + field(size, 8) +
                                    field(data.size(), 8)
                              : "";
    // An entry's own header and its line in the directory share these fields.
    std::string shared = field(45, 2) + field(0, 2) + field(method, 2) +
                         field(0, 4) + field(checksum, 4) + sizes +
                         field(name.size(), 2) + field(extra.size(), 2);
    directory += "PK\1\2" + field(45, 2) + shared + std::string(10, '\0') +
                 field(file.size(), 4) + name + extra;
    file += "PK\3\4" + shared + name + extra + data;
  }
  return file + directory + "PK\5\6" + field(0, 4) + field(entries.size(), 2) +
         field(entries.size(), 2) + field(directory.size(), 4) +
         field(file.size(), 4) + field(0, 2);
}
