// GoogleTest's main, except that running nothing is a failure.

#include <gmock/gmock.h>

#include <iostream>

int main(int argc, char **argv) {
  testing::InitGoogleMock(&argc, argv);
  int status = RUN_ALL_TESTS();
  if (testing::UnitTest::GetInstance()->test_to_run_count() != 0)
    return status;
  std::cerr << "error: no test matches the filter '" << GTEST_FLAG_GET(filter)
            << "'\n";
  return 1;
}
