# The shipped kernels. They see the language's public headers, and no MLIR.
add_library(topk-programs OBJECT
  IndexMap.cpp Library.cpp Masking.cpp Options.cpp Select.cpp Selection.cpp)
