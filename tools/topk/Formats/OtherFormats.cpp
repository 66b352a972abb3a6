// Recognises the files that people bring by mistake.

#include "OtherFormats.h"

#include "Tensor.h"

#include <algorithm>
#include <array>
#include <utility>

using namespace topk;
using namespace std::string_view_literals;

constexpr auto kCompressors =
    std::to_array<std::pair<std::string_view, const char *>>(
        {{"\x1F\x8B\x08", "gzip"},
         {"BZh", "bzip2"},
         {"\xFD\x37zXZ", "xz"},
         {"\x28\xB5\x2F\xFD", "zstd"}});

constexpr auto kContainers =
    std::to_array<std::pair<std::string_view, const char *>>(
        {{"\x89HDF", "HDF5"},
         {"MATLAB ", "MATLAB"},
         {"PAR1", "Parquet"},
         {"ARROW1", "Arrow"},
         {"GGUF", "GGUF"}});

/// Makes `text` one word for a POSIX shell, with nothing in it expanded.
static std::string quoteForShell(std::string_view text) {
  std::string word = "'";
  for (char c : text)
    word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

void formats::rejectTorchFile(std::string_view fileName) {
  // The name is an argument, so it never becomes Python. The new name adds to
  // the old one, since a model.pt often has a model.safetensors beside it.
  constexpr std::string_view kConvert =
      "import sys, torch, safetensors.torch as st; "
      "x = torch.load(sys.argv[1], map_location=\"cpu\", weights_only=True); "
      "x = x if isinstance(x, dict) else dict(enumerate(x)) "
      "if isinstance(x, (list, tuple)) else {\"scores\": x}; "
      "st.save_file({str(k): v.detach().contiguous().clone() "
      "for k, v in x.items() if torch.is_tensor(v)}, "
      "sys.argv[1] + \".safetensors\")";
  reject("it is a PyTorch file, which is a pickle, and loading a pickle can "
         "run code. This line saves its tensors beside it, with .safetensors "
         "added to its name:\n  python3 -c " +
         quoteForShell(kConvert) + " " +
         (fileName == "-" ? "FILE" : quoteForShell(fileName)));
}

/// A pickle of protocol 2 to 5 begins with an opcode and that number.
static bool isPickle(std::string_view start) {
  return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 &&
         start[1] <= 5;
}

void formats::rejectKnownFormat(std::string_view start,
                                std::string_view fileName) {
  // PyTorch's format from before 1.6 pickles this number first.
  constexpr auto kTorchMagic = "\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19"sv;
  if (isPickle(start) && start.substr(0, 32).find(kTorchMagic) != start.npos)
    rejectTorchFile(fileName);
  if (isPickle(start))
    reject("it is a Python pickle, and loading a pickle can run code; save the "
           "array with numpy.save instead");
  // This record ends a zip archive, so no entry came before it.
  if (start.starts_with("PK\x05\x06"))
    reject("it is an empty zip archive, and holds no tensors");
  if (start.starts_with("version https://git-lfs"))
    reject("it is a Git LFS pointer rather than the data; run `git lfs pull`");
  for (auto [magic, name] : kCompressors)
    if (start.starts_with(magic))
      reject(std::string("it is compressed with ") + name +
             "; unpack it first, as in: " + name +
             " -dc FILE | topk select - ...");
  for (auto [magic, name] : kContainers)
    if (start.starts_with(magic))
      reject(std::string("it is in the ") + name +
             " format; load the array in Python, and save it with numpy.save");
}

static bool looksLikeText(std::string_view start) {
  bool isUtf16 = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
  return isUtf16 ||
         std::ranges::all_of(start.substr(0, 1024), [](unsigned char c) {
           return c >= ' ' || c == '\t' || c == '\n' || c == '\r';
         });
}

void formats::rejectUnknownFormat(std::string_view start) {
  std::string problem = "not a .npy, .npz or .safetensors file: it begins "
                        "with " +
                        quote(start.substr(0, 16));
  if (looksLikeText(start))
    reject("it is text, " + problem +
           ". To convert a table of numbers: numpy.save(\"scores.npy\", "
           "numpy.loadtxt(FILE, delimiter=\",\", ndmin=2))");
  reject("it is " + problem);
}
