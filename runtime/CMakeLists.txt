# libtopk.so. It links neither LLVM nor libcuda, and finds them when needed.

find_package(Boost REQUIRED CONFIG)
find_package(nlohmann_json 3 REQUIRED)
find_package(ZLIB REQUIRED)

add_library(topk-runtime SHARED)
add_library(topk::topk ALIAS topk-runtime)
set_target_properties(topk-runtime PROPERTIES OUTPUT_NAME topk)

# topk_add_layer(<folder> [USES <folder>...] SOURCES <file>...)
#
# A layer's sources find only the headers of the layers that it uses, and those
# must come before it. So there can be no cycle.
function(topk_add_layer folder)
  cmake_parse_arguments(ARG "" "" "USES;SOURCES" ${ARGN})
  foreach(used IN LISTS ARG_USES)
    if(NOT used IN_LIST layers)
      message(FATAL_ERROR "${folder} cannot use ${used}, which is not below it")
    endif()
  endforeach()
  set(layers ${layers} ${folder} PARENT_SCOPE)

  list(TRANSFORM ARG_SOURCES PREPEND ${folder}/)
  list(TRANSFORM ARG_USES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  target_sources(topk-runtime PRIVATE ${ARG_SOURCES})
  set_source_files_properties(${ARG_SOURCES} PROPERTIES
    INCLUDE_DIRECTORIES "${ARG_USES}")
  # The command, the benchmark and the tests may use every layer.
  target_include_directories(topk-runtime INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${folder}>)
endfunction()

topk_add_layer(Support SOURCES
  Fork.cpp Jobs.cpp Plugins.cpp Settings.cpp SharedLibrary.cpp)
topk_add_layer(Plan USES Support SOURCES
  Capacities.cpp CpuPlans.cpp Grouping.cpp Planner.cpp PlanTable.cpp Teams.cpp)
topk_add_layer(Bind USES Support SOURCES Binding.cpp Matrices.cpp)
topk_add_layer(Store USES Support SOURCES
  Bundle.cpp ChildProcess.cpp CompilerProcess.cpp DiskCache.cpp
  KernelFamily.cpp KernelStore.cpp)
topk_add_layer(Cuda USES Support SOURCES
  CudaContext.cpp CudaDevice.cpp CudaKernel.cpp CudaPlatform.cpp Driver.cpp
  DriverErrors.cpp)
topk_add_layer(Cpu USES Support SOURCES CpuDevice.cpp Scratch.cpp Workers.cpp)
topk_add_layer(Emulator USES Support SOURCES EmulatorDevice.cpp)
topk_add_layer(Launch USES Support Plan Bind Store SOURCES
  Dispatcher.cpp Executor.cpp)
topk_add_layer(CApi USES ${layers} SOURCES
  Api.cpp KernelApi.cpp NamedArguments.cpp SelectApi.cpp)

target_compile_definitions(topk-runtime PRIVATE
  TOPK_VERSION="${PROJECT_VERSION}")
target_link_libraries(topk-runtime PRIVATE
  Boost::headers ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json Threads::Threads
  topk-support ZLIB::ZLIB)
topk_hide_llvm(topk-runtime)

# Turns each line of the planner's table into an initialiser.
file(STRINGS Plan/tuning.csv rules REGEX "^[0-9]")
list(TRANSFORM rules REPLACE "any" "kAny")
list(TRANSFORM rules REPLACE "^(.*),(Guess|Histogram|Rank)(.*)$" "{\\1,{\\2\\3}},")
list(JOIN rules "\n" rules)
file(CONFIGURE OUTPUT Tuning.inc CONTENT "${rules}\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Plan/tuning.csv)
target_include_directories(topk-runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
