# Tests of the file readers, and of the `topk` command as a user runs it.

find_package(ZLIB REQUIRED)

add_executable(topk-command-tests
  Archives.cpp
  CommandTest.cpp
  Deployment.cpp
  Errors.cpp
  Explain.cpp
  Files.cpp
  Outputs.cpp
  Progress.cpp
  Readers.cpp
  Select.cpp
  Streams.cpp)
target_compile_definitions(topk-command-tests PRIVATE
  TOPK_COMMAND="$<TARGET_FILE:topk-command>"
  TOPK_TEST_INPUTS="${PROJECT_SOURCE_DIR}/test/Runtime/Inputs"
  TOPK_MOCK_FOLDER="$<TARGET_FILE_DIR:topk-mock-driver>"
  TOPK_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
# The sanitized twin compiles this one again.
set_source_files_properties(CommandTest.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(topk-command-tests PRIVATE
  topk-formats topk-test-main ZLIB::ZLIB)
add_dependencies(topk-command-tests topk-command topk-mock-driver)
topk_add_test(command topk-command-tests)
