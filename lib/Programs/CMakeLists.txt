# The shipped kernels. They see the language's public headers, and no MLIR.
add_library(topk-programs OBJECT
  IndexMap.cpp Library.cpp Masking.cpp Merge.cpp Route.cpp Router.cpp Sample.cpp Scoring.cpp
  ScoreMatrix.cpp Select.cpp SelectBlocks.cpp Selection.cpp)
