# libtopk-cpu.so, which loads a CPU's kernels.

add_library(topk-cpu SHARED Loader.cpp)
target_link_libraries(topk-cpu PRIVATE ${CMAKE_DL_LIBS})
topk_link_llvm(topk-cpu LLVM executionengine runtimedyld)
topk_hide_llvm(topk-cpu)
