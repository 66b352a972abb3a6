# Tests of the runtime that need no GPU.

add_executable(topk-runtime-tests
  Libraries.cpp
  Planner.cpp
  Reference.cpp
  Validation.cpp)
target_link_libraries(topk-runtime-tests PRIVATE
  topk-test-main topk-test-support)
add_library(topk-other-release MODULE ${PROJECT_SOURCE_DIR}/lib/Version.cpp)
target_compile_definitions(topk-other-release PRIVATE TOPK_VERSION="0.0.1")
add_dependencies(topk-runtime-tests topk-other-release)
target_compile_definitions(topk-runtime-tests PRIVATE
  TOPK_OTHER_RELEASE="$<TARGET_FILE:topk-other-release>")
topk_add_test(runtime topk-runtime-tests)

# A program that is linked to this gets it when the runtime asks for the driver.
# It has a directory of its own, so that no other program can find it.
add_library(topk-mock-driver SHARED MockAllocator.cpp MockDriver.cpp)
# Its operator new must not be inlined, or a sanitizer could not replace it.
set_target_properties(topk-mock-driver PROPERTIES
  UNITY_BUILD OFF
  OUTPUT_NAME cuda
  SOVERSION 1
  CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)
target_include_directories(topk-mock-driver PRIVATE
  ${PROJECT_SOURCE_DIR}/runtime/Cuda ${PROJECT_SOURCE_DIR}/runtime/Support)

find_package(ZLIB REQUIRED)
add_executable(topk-driver-tests
  Api.cpp
  CompilerProcess.cpp
  CudaDevice.cpp
  Fork.cpp
  Kernels.cpp
  Progress.cpp
  Storage.cpp)
target_precompile_headers(topk-driver-tests PRIVATE <future> <gmock/gmock.h>)
target_compile_definitions(topk-driver-tests PRIVATE
  TOPK_TEST_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/Inputs")
target_link_libraries(topk-driver-tests PRIVATE
  topk-mock-driver topk-runtime topk-support topk-test-main ZLIB::ZLIB)
# An RPATH, unlike a RUNPATH, comes before a real driver in LD_LIBRARY_PATH.
target_link_options(topk-driver-tests PRIVATE LINKER:--disable-new-dtags)
topk_add_test(driver topk-driver-tests)
