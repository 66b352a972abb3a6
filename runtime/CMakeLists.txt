# libtopk.so. It links neither LLVM nor libcuda, and loads them when needed.

add_library(topk-runtime SHARED
  Companions.cpp
  CudaDevice.cpp
  Driver.cpp
  Planner.cpp
  Selector.cpp
  SharedLibrary.cpp
  Validation.cpp)
set_target_properties(topk-runtime PROPERTIES OUTPUT_NAME topk)
target_include_directories(topk-runtime INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(topk-runtime PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
topk_hide_llvm(topk-runtime)
