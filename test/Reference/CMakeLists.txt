# The oracles of the programs other than select, which only tests need.

add_library(topk-test-reference STATIC
  Group.cpp Math.cpp Merge.cpp Route.cpp Sample.cpp Statistics.cpp Sums.cpp)
target_include_directories(topk-test-reference PUBLIC
  ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(topk-test-reference PUBLIC topk-reference)
# libstdc++ 12's stable_sort calls a function that it has itself deprecated.
target_compile_options(topk-test-reference PRIVATE -Wno-deprecated-declarations)
