add_executable(topk-emulator-tests
  ArithmeticTest.cpp
  BarrierTest.cpp
  BoundsTest.cpp
  ClusterTest.cpp
  CopyTest.cpp
  DeviceTest.cpp
  GridTest.cpp
  Harness.cpp
  RaceModelTest.cpp
  RaceTest.cpp
  WarpTest.cpp)
target_link_libraries(topk-emulator-tests PRIVATE
                      topk-emulator GTest::gmock GTest::gtest_main)
add_test(NAME topk-emulator-tests COMMAND topk-emulator-tests)
