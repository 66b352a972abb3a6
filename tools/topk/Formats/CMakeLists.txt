# The file readers. They parse bytes in memory and do no I/O.

find_package(nlohmann_json 3 REQUIRED)

add_library(topk-formats STATIC
  Npy.cpp
  Safetensors.cpp
  Tensor.cpp
  TensorFile.cpp)
target_include_directories(topk-formats INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(topk-formats PRIVATE nlohmann_json::nlohmann_json)
