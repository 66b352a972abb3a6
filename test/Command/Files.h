// Makes the contents of files, without the command's own writer.

#ifndef TOPK_TEST_COMMAND_FILES_H
#define TOPK_TEST_COMMAND_FILES_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace topk::test {

template <typename T>
std::string bytesOf(const std::vector<T> &elements) {
  const char *first = reinterpret_cast<const char *>(elements.data());
  return {first, first + elements.size() * sizeof(T)};
}

/// A .npy file whose header is exactly `header`.
std::string rawNpy(const std::string &header, const std::string &data,
                   int version = 1);

/// A .npy file as NumPy saves it. `shape` is a Python tuple.
std::string npy(const std::string &descr, const std::string &shape,
                const std::string &data, bool fortranOrder = false);

std::string safetensors(const std::string &header, const std::string &data);

inline constexpr int kDeflate = 8;

struct ZipMember {
  std::string name;
  std::string contents;
  /// The contents are compressed only if this is kDeflate.
  int method = 0;
  /// Whether the sizes are in a zip64 field.
  bool zip64 = false;
  std::optional<uint64_t> claimedSize;
};

std::string zip(const std::vector<ZipMember> &entries);

} // namespace topk::test

#endif // TOPK_TEST_COMMAND_FILES_H
