add_library(topk-bench MODULE Harness.cpp)
target_link_libraries(topk-bench PRIVATE topk-runtime)
