// Starts the command through a shell and collects what it leaves.

#include "CommandTest.h"

#include <cstdlib>
#include <fstream>
#include <limits>
#include <sstream>
#include <sys/wait.h>

using namespace topk::test;
namespace fs = std::filesystem;

void CommandTest::SetUp() {
  fs::create_directory(directory());
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  write("scores.npy",
        npy("<f4", "(2, 6)",
            bytesOf<float>({1, 9, 3, 9, 5, 7, 6, kNan, -2, 4, 0, 8})));
}

Outcome CommandTest::topk(const std::string &arguments,
                          const std::string &prefix) const {
  std::string line = "cd '" + directory().string() +
                     "' && export CUDA_VISIBLE_DEVICES= "
                     "TOPK_CACHE_DIR=../cache && { " +
                     prefix + " '" TOPK_COMMAND "' " + arguments +
                     "; } >../stdout 2>../stderr";
  // NOLINTNEXTLINE(bugprone-command-processor): the tests use a shell's syntax.
  int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("../stdout"),
          read("../stderr")};
}

Outcome CommandTest::succeed(const std::string &arguments) const {
  Outcome outcome = topk(arguments);
  EXPECT_EQ(outcome.status, 0) << "topk " << arguments << '\n' << outcome.err;
  return outcome;
}

void CommandTest::expectFailure(int status, const std::string &arguments,
                                const std::string &text,
                                const std::string &prefix) const {
  SCOPED_TRACE("topk " + arguments);
  std::set<std::string> before = listing();
  Outcome outcome = topk(arguments, prefix);
  EXPECT_EQ(outcome.status, status);
  EXPECT_THAT(outcome.err, testing::HasSubstr(text));
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(listing(), before);
}

void CommandTest::write(const std::string &name,
                        const std::string &contents) const {
  std::ofstream(directory() / name, std::ios::binary) << contents;
}

std::string CommandTest::read(const std::string &name) const {
  std::ostringstream contents;
  contents << std::ifstream(directory() / name, std::ios::binary).rdbuf();
  return contents.str();
}

std::set<std::string> CommandTest::listing() const {
  std::set<std::string> names;
  for (const fs::directory_entry &entry : fs::directory_iterator(directory()))
    names.insert(entry.path().filename());
  return names;
}
