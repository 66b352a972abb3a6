// The report on a long emulated run.

#include "Progress.h"

#include <gtest/gtest.h>

#include <sstream>

using namespace std::chrono_literals;
using topk::command::Progress;

static std::string report(bool isTerminal, Progress::Clock::duration interval) {
  std::ostringstream out;
  Progress progress(out, isTerminal, interval);
  progress(1, 2);
  progress(2, 2);
  return out.str();
}

TEST(Progress, AShortRunIsSilent) { EXPECT_EQ(report(false, 1h), ""); }

TEST(Progress, ALogGetsLines) {
  EXPECT_EQ(report(false, 0s),
            "topk: emulated 1 of 2 rows\ntopk: emulated 2 of 2 rows\n");
}

TEST(Progress, ATerminalGetsOneLine) {
  EXPECT_EQ(report(true, 0s),
            "topk: emulated 1 of 2 rows\rtopk: emulated 2 of 2 rows\n");
}
