# Twins of the host code under the sanitizers, with its own tests run against
# them. The compiler and the emulator are loaded as they are.

if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(WARNING "The sanitized tests need Clang, and are left out")
  return()
endif()
find_package(CLI11 2 REQUIRED)
find_package(Boost REQUIRED CONFIG)
find_package(nlohmann_json 3 REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The linters need see each source only once.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
# The reference's own directory makes this exception for its sources.
add_compile_options(-Wno-deprecated-declarations)
add_compile_options(-O0 -UNDEBUG -D_GLIBCXX_ASSERTIONS -gline-tables-only
                    -fno-sanitize-recover=all)

# topk_add_twin(<target> [REUSE_OBJECTS])
#
# Adds <target>-${variant}, built with ${sanitizers}. It links to the twins of
# <target>'s libraries where they exist. With REUSE_OBJECTS, its own sources are
# not compiled again.
function(topk_add_twin target)
  cmake_parse_arguments(ARG REUSE_OBJECTS "" "" ${ARGN})
  set(twin ${target}-${variant})
  get_target_property(type ${target} TYPE)
  get_target_property(directory ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(TRANSFORM sources PREPEND ${directory}/)
  if(ARG_REUSE_OBJECTS)
    set(sources $<TARGET_OBJECTS:${target}>)
  endif()
  if(type MATCHES "(.*)_LIBRARY")
    add_library(${twin} ${CMAKE_MATCH_1} ${sources})
  else()
    add_executable(${twin} ${sources})
  endif()
  set_target_properties(${twin} PROPERTIES LINKER_LANGUAGE CXX)
  target_compile_options(${twin} PRIVATE -fsanitize=${sanitizers})
  target_link_options(${twin} PRIVATE -fsanitize=${sanitizers})
  foreach(property COMPILE_DEFINITIONS INCLUDE_DIRECTORIES
                   INTERFACE_INCLUDE_DIRECTORIES)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${twin} PROPERTY ${property} ${value})
  endforeach()
  # A layer's own include path does not come with its sources.
  target_include_directories(${twin} PRIVATE ${value})
  get_property(libraries TARGET ${target} PROPERTY LINK_LIBRARIES)
  foreach(library ${libraries})
    if(TARGET ${library}-${variant})
      string(APPEND library -${variant})
    endif()
    target_link_libraries(${twin} PUBLIC ${library})
  endforeach()
endfunction()

set(variant tsan)
set(sanitizers thread)
topk_add_twin(topk-runtime)
topk_add_twin(topk-driver-tests REUSE_OBJECTS)
topk_add_test(sanitized-threads topk-driver-tests-tsan --gtest_filter=*Threads.*)

set(variant sanitized)
set(sanitizers address,undefined)
foreach(target formats reference support runtime command)
  topk_add_twin(topk-${target})
endforeach()
add_dependencies(topk-command-sanitized topk-compiler topk-emulator)
foreach(target test-support runtime-tests driver-tests command-tests)
  topk_add_twin(topk-${target} REUSE_OBJECTS)
endforeach()
foreach(variant sanitized tsan)
  # As for the original: the mock must come before a real driver.
  target_link_options(topk-driver-tests-${variant} PRIVATE
                      LINKER:--disable-new-dtags)
  # Most of a twin's build time goes on reading the same standard headers.
  target_precompile_headers(topk-runtime-${variant} PRIVATE
                            ${PROJECT_SOURCE_DIR}/runtime/Launch/Executor.h)
endforeach()

# One source names the command that is tested, so it alone is compiled again.
set(objects $<TARGET_OBJECTS:topk-command-tests>)
set_target_properties(topk-command-tests-sanitized PROPERTIES
  SOURCES "$<FILTER:${objects},EXCLUDE,/CommandTest>;../Command/CommandTest.cpp"
  COMPILE_DEFINITIONS TOPK_COMMAND="$<TARGET_FILE:topk-command-sanitized>")
add_dependencies(topk-command-tests-sanitized topk-command-sanitized)

# These are slow, and other tests here reach the same host code.
set(left_out Files.AnyChangedByteGivesAConsistentTensorOrAnError
  Planner.TheLargestPlansCompile)
# These count allocations, and a sanitizer takes operator new for itself.
list(APPEND left_out *.APreparedLaunchOnlyEnqueues)
# The sanitizer's own mappings would exceed the limit.
list(APPEND left_out Compiler.NoLimitOnMemoryEndsTheHost)
list(JOIN left_out : left_out)
foreach(suite command driver runtime)
  topk_add_test(sanitized-${suite} topk-${suite}-tests-sanitized
                --gtest_filter=-${left_out})
  # A report must not pass for one of the command's own exit statuses.
  set_tests_properties(sanitized-${suite} PROPERTIES ENVIRONMENT
    "ASAN_OPTIONS=exitcode=99;UBSAN_OPTIONS=exitcode=99")
endforeach()

add_executable(topk-fuzz-readers Readers.cpp)
set_target_properties(topk-fuzz-readers PROPERTIES EXPORT_COMPILE_COMMANDS ON)
target_compile_options(topk-formats-sanitized PRIVATE -fsanitize=fuzzer-no-link)
target_link_libraries(topk-fuzz-readers PRIVATE topk-formats-sanitized)
target_compile_options(topk-fuzz-readers PRIVATE -fsanitize=${sanitizers})
target_link_options(topk-fuzz-readers PRIVATE -fsanitize=fuzzer,${sanitizers})

add_test(NAME reader-corpus COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/make_corpus.py corpus)
add_test(NAME fuzz-readers COMMAND topk-fuzz-readers
  -seed=1 -max_total_time=10 -timeout=10 corpus)
set_tests_properties(reader-corpus PROPERTIES FIXTURES_SETUP corpus)
set_tests_properties(fuzz-readers PROPERTIES FIXTURES_REQUIRED corpus)
