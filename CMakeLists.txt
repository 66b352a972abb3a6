cmake_minimum_required(VERSION 3.22)

# pip does not come through ./dev, which picks these compilers.
if(SKBUILD)
  find_program(CMAKE_C_COMPILER NAMES clang-22 cc)
  find_program(CMAKE_CXX_COMPILER NAMES clang++-22 c++)
endif()
project(topk VERSION 0.1.0 LANGUAGES C CXX)

option(TOPK_BUILD_TESTS "Build the tests and the benchmark" ON)
option(TOPK_BUILD_PYTHON "Build the Python package" ON)
set(TOPK_INSTALLED "" CACHE PATH "An installed topk for a wheel to hold, to spare building one")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of a file's build time goes on its headers, so files are compiled several
# at a time. A name at file scope must then differ from its neighbours'.
option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections
                    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-fuse-ld=lld LINKER:--gc-sections LINKER:--as-needed)
include(cmake/Manylinux.cmake)

if(TOPK_INSTALLED)
  find_package(topk ${PROJECT_VERSION} EXACT REQUIRED CONFIG COMPONENTS dsl
               PATHS ${TOPK_INSTALLED} NO_DEFAULT_PATH)
  add_subdirectory(python)
  return()
endif()

include_directories(include)

include(cmake/StaticLLVM.cmake)
include(cmake/TableGen.cmake)

add_subdirectory(include/topk)
add_subdirectory(lib)
add_subdirectory(runtime)
add_subdirectory(tools)
include(cmake/Install.cmake)
include(cmake/Notices.cmake)
if(TOPK_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TOPK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(test)
endif()
