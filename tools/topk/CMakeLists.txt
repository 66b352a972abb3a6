# The `topk` command.

find_package(CLI11 2 REQUIRED)

add_subdirectory(Formats)

add_executable(topk-command
  Compile.cpp
  Doctor.cpp
  Explain.cpp
  Inputs.cpp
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
  CLI11::CLI11 topk-formats topk-reference topk-runtime)
