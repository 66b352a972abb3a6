// Reads one array from a .npz file.

#include "Npz.h"

#include "Npy.h"

#include <algorithm>

using namespace topk;
using namespace topk::formats;

static const ZipEntry &chooseEntry(std::span<const ZipEntry> entries,
                                   const ReadOptions &options) {
  constexpr std::string_view kSuffix = ".npy";
  std::vector<const ZipEntry *> arrays;
  std::vector<std::string> names;
  for (const ZipEntry &entry : entries) {
    // macOS adds a file of attributes for each file that it compresses.
    if (!entry.name.ends_with(kSuffix) || entry.name.starts_with("__MACOSX/"))
      continue;
    arrays.push_back(&entry);
    names.push_back(entry.name.substr(0, entry.name.size() - kSuffix.size()));
  }
  if (arrays.empty() && !entries.empty())
    reject("it is a zip archive, but holds no .npy file; its first entry is " +
           quote(entries.front().name));
  return *arrays[chooseTensor(names, options)];
}

Tensor formats::parseNpz(Bytes file, std::span<const ZipEntry> entries,
                         const ReadOptions &options) {
  // This holds any header of version 1, and only structured arrays need more.
  constexpr uint64_t kMostHeaderBytes = 1 << 17;
  const ZipEntry &entry = chooseEntry(entries, options);
  NpyHeader header = parseNpyHeader(
      unzip(file, entry, 0, std::min(entry.size, kMostHeaderBytes)), entry.size,
      options);
  if (entry.size > options.mostUnpackedBytes)
    reject(quote(entry.name) + " claims to unpack to " +
           std::to_string(entry.size) + " bytes, but there is memory for " +
           std::to_string(options.mostUnpackedBytes));
  return {header.layout, [file, entry, begin = header.size] {
            return unzip(file, entry, begin, entry.size);
          }};
}
