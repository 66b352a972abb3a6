# The result tests, which every device runs.

add_executable(topk-device-tests
  BlockSparse.cpp
  Buffers.cpp
  Concurrency.cpp
  CudaHelpers.cpp
  DeviceTest.cpp
  Engine.cpp
  FixedWidths.cpp
  GreenContexts.cpp
  Grouping.cpp
  IndexMaps.cpp
  LargePrograms.cpp
  Layouts.cpp
  Masks.cpp
  Merging.cpp
  Orderings.cpp
  OwnPrograms.cpp
  Plans.cpp
  Routing.cpp
  Sampling/Candidates.cpp
  Sampling/Drafts.cpp
  Sampling/Draws.cpp
  Sampling/Filters.cpp
  Sampling/Logprobs.cpp
  Sampling/Processing.cpp
  Sampling/Reads.cpp
  Sampling/SamplingTest.cpp
  Serving.cpp
  Soak.cpp
  SpecialValues.cpp
  Statistics.cpp
  Teams.cpp
  Traces.cpp
  Windows.cpp
  Workloads.cpp
  Workspaces.cpp)
# It is relative, so that the program can be run in another copy of the tree.
target_compile_definitions(topk-device-tests PRIVATE
  TOPK_TEST_INPUTS="test/Runtime/Inputs")
target_link_libraries(topk-device-tests PRIVATE
  topk-compiler topk-test-main topk-test-support Threads::Threads)

foreach(device emulator_sm90 emulator_sm89 cpu cuda)
  topk_add_test(device-${device} topk-device-tests --gtest_filter=*/${device}*)
  set_tests_properties(device-${device} PROPERTIES
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
