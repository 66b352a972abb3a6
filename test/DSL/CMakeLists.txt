# Tests of the language as an author of programs meets it.

add_executable(topk-dsl-tests
  Floats.cpp Groups.cpp Limits.cpp Mistakes.cpp Reads.cpp Results.cpp Saved.cpp
  Totals.cpp Version1.cpp)
target_link_libraries(topk-dsl-tests PRIVATE
  topk-compiler topk-runtime topk-support topk-test-main)
target_compile_definitions(topk-dsl-tests PRIVATE
  TOPK_VERSION1_PROGRAM="${CMAKE_CURRENT_SOURCE_DIR}/Inputs/version1.mlir")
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

find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(TOPK_GCC g++)
set(compilers ${CMAKE_CXX_COMPILER})
if(TOPK_GCC AND NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND compilers ${TOPK_GCC})
endif()
foreach(compiler IN LISTS compilers)
  get_filename_component(name ${compiler} NAME)
  add_test(NAME dsl-ill-typed-${name} COMMAND Python3::Interpreter
    ${CMAKE_CURRENT_SOURCE_DIR}/ill_typed.py ${compiler} ${PROJECT_SOURCE_DIR}/include)
endforeach()

add_test(NAME reference-docs
  COMMAND ${PROJECT_SOURCE_DIR}/cmake/reference.sh check
          $<TARGET_FILE:mlir-tblgen> ${TOPK_TABLEGEN_INCLUDES})

set(tutorial ${PROJECT_SOURCE_DIR}/examples/tutorial)
add_subdirectory(${tutorial} tutorial)
get_directory_property(lessons DIRECTORY ${tutorial} BUILDSYSTEM_TARGETS)
foreach(lesson IN LISTS lessons)
  add_dependencies(${lesson} topk-emulator)
  target_compile_options(${lesson} PRIVATE -O0)
endforeach()
add_test(NAME lesson_6_passes
  COMMAND ${tutorial}/6_passes.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
