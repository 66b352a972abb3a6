// A new, empty folder that goes with its owner.

#ifndef TOPK_TEST_SUPPORT_TEMPORARYFOLDER_H
#define TOPK_TEST_SUPPORT_TEMPORARYFOLDER_H

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace topk::test {

struct TemporaryFolder {
  TemporaryFolder() {
    if (!mkdtemp(path.data()))
      throw std::runtime_error("cannot create " + path);
  }
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path =
      std::filesystem::temp_directory_path() / "topk-test-XXXXXX";
};

} // namespace topk::test

#endif // TOPK_TEST_SUPPORT_TEMPORARYFOLDER_H
