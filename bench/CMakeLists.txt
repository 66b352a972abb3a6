add_library(topk-bench MODULE Harness.cpp)
target_link_libraries(topk-bench PRIVATE topk-runtime topk-support)

add_executable(topk-bench-runtime Runtime.cpp)
target_link_libraries(topk-bench-runtime PRIVATE topk-runtime topk-support)

add_executable(topk-bench-plain-best PlainBest.cpp)
target_link_libraries(topk-bench-plain-best PRIVATE topk::dsl)

add_executable(topk-bench-examples ExamplesInCpp.cpp)
target_link_libraries(topk-bench-examples PRIVATE topk::dsl)
target_compile_options(topk-bench-examples PRIVATE -O0)
