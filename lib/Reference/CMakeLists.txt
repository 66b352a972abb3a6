# The oracles that `topk select --check` and the tests compare with.

add_library(topk-reference STATIC
  Compare.cpp
  CompareMask.cpp
  Elements.cpp
  Math.cpp
  Merge.cpp
  Oracle.cpp
  Route.cpp
  Sample.cpp)
# libstdc++ 12's stable_sort calls a function that it has itself deprecated.
target_compile_options(topk-reference PRIVATE -Wno-deprecated-declarations)
