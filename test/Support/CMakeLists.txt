# What the tests share. topk-test-support does not depend on GoogleTest.

add_library(topk-test-support STATIC
  Call.cpp CallTrial.cpp CaseTrial.cpp GuardedMatrix.cpp GuardedWorkspace.cpp
  Misleading.cpp Rows.cpp SampleCall.cpp ShardedCall.cpp StatisticsCall.cpp
  Trial.cpp)
target_include_directories(topk-test-support INTERFACE
  ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(topk-test-support PUBLIC
  topk-runtime topk-support topk-test-reference)

add_library(topk-test-main STATIC Main.cpp)
target_include_directories(topk-test-main INTERFACE
  ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(topk-test-main PUBLIC GTest::gmock GTest::gtest)

# topk_add_test(<name> <target> [<argument>...])
#
# Runs a GoogleTest program as one CTest test, so that its cases share compiled
# kernels. `./dev test` counts the cases in the report.
function(topk_add_test name target)
  add_test(NAME ${name} COMMAND ${target} ${ARGN}
    --gtest_output=xml:${PROJECT_BINARY_DIR}/test-results/${name}.xml)
endfunction()
