// Tells the formats apart, and names the ones that are often mistaken for them.

#include "TensorFile.h"

#include "Npy.h"

#include <array>
#include <utility>

using namespace topk;

constexpr std::array<std::pair<std::string_view, const char *>, 3> kStrangers{{
    {"PK\x03\x04", "it is a zip archive, as .npz and PyTorch files are; save "
                   "the array by itself as .npy or .safetensors"},
    {"\x1F\x8B\x08", "it is compressed with gzip; unpack it first"},
    {"version https://git-lfs", "it is a Git LFS pointer rather than the data; "
                                "run `git lfs pull`"},
}};

formats::Tensor formats::parseTensorFile(Bytes file, std::string_view fileName,
                                         const TensorChoice &choice) {
  std::string_view text = asText(file);
  if (text.empty())
    reject("the file is empty");
  if (text.starts_with(kNpyMagic) || kNpyMagic.starts_with(text)) {
    if (choice.name && !choice.anySingle)
      reject(
          "--tensor names a tensor, but a .npy file holds one unnamed array");
    return parseNpy(file);
  }
  if (looksLikeSafetensors(file))
    return parseSafetensors(file, choice);
  for (auto [magic, problem] : kStrangers)
    if (text.starts_with(magic))
      reject(problem);
  if (fileName.ends_with(".safetensors"))
    return parseSafetensors(file, choice);
  reject("it is neither a .npy nor a .safetensors file: it begins with " +
         quote(text.substr(0, 16)));
}
