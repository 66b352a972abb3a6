find_package(GTest REQUIRED)

add_subdirectory(Reference)
add_subdirectory(Support)

add_subdirectory(Command)
add_subdirectory(CompilerFuzzer)
add_subdirectory(DSL)
add_subdirectory(Device)
add_subdirectory(Emulator)
add_subdirectory(Fuzzer)
add_subdirectory(Install)
add_subdirectory(Mutation)
if(TOPK_BUILD_PYTHON)
  add_subdirectory(Python)
endif()
add_subdirectory(Runtime)
add_subdirectory(Sanitized)

find_program(TOPK_LIT NAMES lit lit.py REQUIRED
  HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_TOOLS_BINARY_DIR}/../build/utils/lit)
add_test(NAME lit COMMAND ${TOPK_LIT} --succinct --verbose
  -Dbuild=${PROJECT_BINARY_DIR} -Dllvm_tools=${LLVM_TOOLS_BINARY_DIR}
  --xunit-xml-output ${PROJECT_BINARY_DIR}/test-results/lit.xml
  ${CMAKE_CURRENT_SOURCE_DIR})

# GoogleTest's macros take far longer to optimise than to run.
foreach(suite command device driver dsl emulator runtime)
  target_compile_options(topk-${suite}-tests PRIVATE -O0)
endforeach()
# These have the most files.
foreach(suite device emulator)
  target_precompile_headers(topk-${suite}-tests PRIVATE
                            <gmock/gmock.h> <random>)
endforeach()
