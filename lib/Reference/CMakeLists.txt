# The oracle that `topk select --check` and the tests compare with.

add_library(topk-reference STATIC Compare.cpp CompareMask.cpp Elements.cpp Oracle.cpp)

# libstdc++ 12's stable_sort calls a function that it has itself deprecated.
set_source_files_properties(Oracle.cpp PROPERTIES
  COMPILE_OPTIONS -Wno-deprecated-declarations)
