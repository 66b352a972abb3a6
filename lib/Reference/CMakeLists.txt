# The oracle that `topk select --check` and `topk doctor` compare with.

add_library(topk-reference STATIC
  Compare.cpp CompareMask.cpp Elements.cpp Oracle.cpp)
# libstdc++ 12's stable_sort calls a function that it has itself deprecated.
target_compile_options(topk-reference PRIVATE -Wno-deprecated-declarations)
