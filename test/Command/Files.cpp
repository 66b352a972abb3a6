// Puts headers before data.

#include "Files.h"

#include <cstdint>

using namespace topk;

static std::string lengthOf(const std::string &header, size_t bytes) {
  return test::bytesOf<uint64_t>({header.size()}).substr(0, bytes);
}

std::string test::rawNpy(const std::string &header, const std::string &data,
                         int version) {
  return "\x93NUMPY" + std::string{static_cast<char>(version), 0} +
         lengthOf(header, version == 1 ? 2 : 4) + header + data;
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
  return lengthOf(header, 8) + header + data;
}
