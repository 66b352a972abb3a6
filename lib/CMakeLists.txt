# Everything that includes MLIR's headers, shared by libtopk-compiler.so and
# topk-opt. Its subdirectories add their sources.
add_library(topk-mlir OBJECT)
add_dependencies(topk-mlir topk-tablegen)
target_include_directories(topk-mlir SYSTEM PUBLIC
  ${PROJECT_BINARY_DIR}/include ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_precompile_headers(topk-mlir PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/IR/IRMapping.h>
  <mlir/Pass/Pass.h>
  <llvm/ADT/TypeSwitch.h>
  <topk/Dialect/Simt/IR/Simt.h>)
# The code runs once for each kernel, so its build time matters more than its
# speed.
target_compile_options(topk-mlir PRIVATE $<$<CONFIG:Release>:-O1>)

add_subdirectory(Compiler)
add_subdirectory(Conversion)
add_subdirectory(Cpu)
add_subdirectory(DSL)
add_subdirectory(Dialect)
add_subdirectory(Emulator)
add_subdirectory(Programs)
add_subdirectory(Reference)
add_subdirectory(Support)

# The dialects and the language share many names, so only the files of one folder
# are compiled as one.
set_target_properties(topk-mlir PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources topk-mlir SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

add_library(topk-version OBJECT Version.cpp)
target_compile_definitions(topk-version PRIVATE
  TOPK_VERSION="${PROJECT_VERSION}")
target_link_libraries(topk-compiler PRIVATE topk-version)
target_link_libraries(topk-cpu PRIVATE topk-version)
target_link_libraries(topk-emulator PRIVATE topk-version)
# What the compiler makes for a CPU is of no use without the loader.
add_dependencies(topk-compiler topk-cpu)

# The runtime has the dynamic loader run libtopk-compiler.so as a program.
# Scrt1.o is the C library's start-up code, which calls `main`.
find_package(nlohmann_json 3 REQUIRED)
target_sources(topk-compiler PRIVATE CompilerMain.cpp)
target_link_libraries(topk-compiler PRIVATE
  -l:Scrt1.o nlohmann_json::nlohmann_json)
