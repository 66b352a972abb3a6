// Runs the `topk` command in a directory of its own.

#ifndef TOPK_TEST_COMMAND_COMMANDTEST_H
#define TOPK_TEST_COMMAND_COMMANDTEST_H

#include "Files.h"
#include "Support/TemporaryFolder.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <string>

namespace topk::test {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// The directory starts with scores.npy, whose float32 rows are
/// 1 9 3 9 5 7 and 6 NaN -2 4 0 8.
class CommandTest : public testing::Test {
protected:
  void SetUp() override;

  /// `arguments` and `prefix` are text for a shell. No GPU is visible.
  Outcome topk(const std::string &arguments,
               const std::string &prefix = "") const;
  /// Runs the command and expects a status of 0.
  Outcome succeed(const std::string &arguments) const;
  /// Expects the status, `text` in the message, and no change to the listing.
  void expectFailure(int status, const std::string &arguments,
                     const std::string &text,
                     const std::string &prefix = "") const;

  void write(const std::string &name, const std::string &contents) const;
  std::string read(const std::string &name) const;
  std::set<std::string> listing() const;

private:
  std::filesystem::path directory() const { return root.path + "/files"; }

  TemporaryFolder root;
};

} // namespace topk::test

#endif // TOPK_TEST_COMMAND_COMMANDTEST_H
