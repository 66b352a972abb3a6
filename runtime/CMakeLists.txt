# libtopk.so. It links neither LLVM nor libcuda, and finds them when needed.

find_package(nlohmann_json 3 REQUIRED)
find_package(ZLIB REQUIRED)

add_library(topk-runtime SHARED
  Api.cpp
  Binding.cpp
  Bundle.cpp
  ChildProcess.cpp
  Companions.cpp
  CompilerProcess.cpp
  CudaContext.cpp
  CudaDevice.cpp
  CudaKernel.cpp
  DiskCache.cpp
  Dispatcher.cpp
  Driver.cpp
  DriverErrors.cpp
  Executor.cpp
  Fork.cpp
  ForkSafeDevice.cpp
  Jobs.cpp
  KernelApi.cpp
  KernelPlanner.cpp
  KernelStore.cpp
  PlanTable.cpp
  Planner.cpp
  ProgramFamily.cpp
  ProgramRunner.cpp
  SelectApi.cpp
  SelectProgram.cpp
  Selector.cpp
  Settings.cpp
  SharedLibrary.cpp
  Validation.cpp)
add_library(topk::topk ALIAS topk-runtime)
set_target_properties(topk-runtime PROPERTIES OUTPUT_NAME topk)
target_include_directories(topk-runtime INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_definitions(topk-runtime PRIVATE
  TOPK_VERSION="${PROJECT_VERSION}")
target_link_libraries(topk-runtime PRIVATE
  ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB)
topk_hide_llvm(topk-runtime)

# Turns each line of the planner's table into an initialiser.
file(STRINGS tuning.csv rules REGEX "^[0-9]")
list(TRANSFORM rules REPLACE "any" "kAny")
list(TRANSFORM rules REPLACE "^(.*),(Guess|Histogram|Rank)(.*)$" "{\\1,{\\2\\3}},")
list(JOIN rules "\n" rules)
file(CONFIGURE OUTPUT Tuning.inc CONTENT "${rules}\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tuning.csv)
target_include_directories(topk-runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
