// Tells the formats apart.

#include "TensorFile.h"

#include "Npy.h"
#include "Npz.h"
#include "OtherFormats.h"
#include "Safetensors.h"
#include "TypeNames.h"

using namespace topk;
using namespace topk::formats;

Format formats::detectFormat(Bytes start, std::string_view fileName) {
  std::string_view text = asText(start);
  // A file that ends within a signature is a truncated one of that format.
  auto beginsAs = [&](std::string_view magic) {
    return text.starts_with(magic) || magic.starts_with(text);
  };
  if (text.empty())
    reject("the file is empty");
  if (beginsAs(kNpyMagic))
    return Format::Npy;
  if (looksLikeSafetensors(start))
    return Format::Safetensors;
  if (beginsAs("PK\x03\x04"))
    return Format::Npz;
  rejectKnownFormat(text, fileName);
  if (fileName.ends_with(".safetensors"))
    return Format::Safetensors;
  rejectUnknownFormat(text);
}

static Tensor parseZip(Bytes file, std::string_view fileName,
                       const ReadOptions &options) {
  std::vector<ZipEntry> entries = listZip(file);
  for (const ZipEntry &entry : entries)
    if (entry.name.ends_with("/data.pkl"))
      rejectTorchFile(fileName);
  return parseNpz(file, entries, options);
}

static Tensor parse(Bytes file, std::string_view fileName,
                    const ReadOptions &options) {
  Format format = detectFormat(file, fileName);
  if (format == Format::Npz)
    return parseZip(file, fileName, options);
  if (format == Format::Safetensors)
    return parseSafetensors(file, options);
  if (options.name && !options.anySingle)
    reject("--tensor names a tensor, but a .npy file holds one unnamed array");
  return parseNpy(file, options);
}

Tensor formats::parseTensorFile(Bytes file, std::string_view fileName,
                                const ReadOptions &options) {
  Tensor tensor = parse(file, fileName, options);
  if (options.type && *options.type != tensor.type)
    reject("it holds " + std::string(namesOf(tensor.type).numpy) +
           ", but --dtype says " + std::string(namesOf(*options.type).numpy) +
           "; that option names raw bytes, and converts nothing");
  return tensor;
}
