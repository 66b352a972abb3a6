# Tests of the language as an author of programs meets it.

add_executable(topk-dsl-tests Mistakes.cpp Results.cpp Saved.cpp)
target_link_libraries(topk-dsl-tests PRIVATE
  topk-compiler topk-runtime topk-test-main)
add_dependencies(topk-dsl-tests topk-emulator)
# It spends its time in the compiler and the emulator, not in its own code.
target_compile_options(topk-dsl-tests PRIVATE -O0)
topk_add_test(dsl topk-dsl-tests)

# The compiler lists every file that the language's header includes.
add_test(NAME dsl-header
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -x c++ -M -I. topk/DSL/DSL.h
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/include)
set_tests_properties(dsl-header PROPERTIES
  FAIL_REGULAR_EXPRESSION "/(llvm|mlir)(-c)?/[A-Z];/cuda[^/ ]*\\.h")
