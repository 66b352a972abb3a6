# The result tests, which every device runs.

add_subdirectory(../Support Support)

add_executable(topk-device-tests
  Buffers.cpp
  Concurrency.cpp
  CudaHelpers.cpp
  DeviceTest.cpp
  Layouts.cpp
  Orderings.cpp
  Plans.cpp
  SpecialValues.cpp
  Traces.cpp
  Windows.cpp
  Workloads.cpp)
target_link_libraries(topk-device-tests PRIVATE
  topk-test-main topk-test-support Threads::Threads)

foreach(device emulator_sm90 emulator_sm89 cuda)
  topk_add_test(device-${device} topk-device-tests --gtest_filter=*/${device}*)
endforeach()
