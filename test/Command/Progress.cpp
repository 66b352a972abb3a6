// The report on long work.

#include "Progress.h"

#include <gmock/gmock.h>

#include <semaphore>
#include <sstream>

using namespace std::chrono_literals;
using topk::command::Progress;

namespace {

/// Lets a test wait for the reporting thread's next line.
struct Screen : std::stringbuf {
  int sync() override {
    flushes.release();
    return 0;
  }

  std::counting_semaphore<> flushes{0};
  std::ostream out{this};
};

TEST(Progress, ShortWorkIsSilent) {
  for (bool isTerminal : {false, true}) {
    Screen screen;
    Progress("working", screen.out, isTerminal, 1h).update("1 of 2");
    EXPECT_EQ(screen.str(), "");
  }
}

TEST(Progress, ALogGetsALineForEachChangeAndTheLast) {
  Screen screen;
  {
    Progress progress("working", screen.out, /*isTerminal=*/false, 1ms);
    progress.update("1 of 2");
    ASSERT_TRUE(screen.flushes.try_acquire_for(1min));
    progress.update("2 of 2");
  }
  EXPECT_EQ(screen.str(), "topk: 1 of 2\ntopk: 2 of 2\n");
}

TEST(Progress, ATerminalGetsOneLineEvenWithoutSteps) {
  Screen screen;
  {
    Progress progress("working", screen.out, /*isTerminal=*/true, 1ms);
    for (int line = 0; line < 2; ++line)
      ASSERT_TRUE(screen.flushes.try_acquire_for(1min));
  }
  EXPECT_THAT(screen.str(),
              testing::MatchesRegex(
                  "(topk: working \\([0-9]+ s\\)\x1B\\[K\r){2,}\x1B\\[K"));
}

} // namespace
