# The `topk` command.

find_package(CLI11 2 REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(Formats)

add_executable(topk-command
  ArrayWriters.cpp
  Compile.cpp
  Doctor.cpp
  Explain.cpp
  InputFile.cpp
  Inputs.cpp
  Interrupts.cpp
  Kernels.cpp
  Main.cpp
  OutputFile.cpp
  Outputs.cpp
  Select.cpp
  Tables.cpp)
set_target_properties(topk-command PROPERTIES OUTPUT_NAME topk)
target_compile_definitions(topk-command PRIVATE
  TOPK_VERSION="${PROJECT_VERSION}")
target_link_libraries(topk-command PRIVATE
  CLI11::CLI11 Threads::Threads topk-formats topk-reference topk-runtime
  topk-support)
topk_link_manylinux(topk-command)
