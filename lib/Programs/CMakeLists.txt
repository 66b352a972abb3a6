# The shipped kernels. They see the language's public headers, and no MLIR.
add_library(topk-programs OBJECT
  Group.cpp
  IndexMap.cpp Library.cpp Masking.cpp Merge.cpp Route.cpp Router.cpp Sample.cpp Scoring.cpp
  ScoreMatrix.cpp Select.cpp SelectBlocks.cpp Selection.cpp
  OrderStatistics/Definition.cpp OrderStatistics/Queries.cpp Kth.cpp Quantile.cpp
  Sampling/Filters.cpp Sampling/Logprobs.cpp Sampling/Nucleus.cpp Sampling/Processor.cpp
  Sampling/Profile.cpp Sampling/Race.cpp Sampling/Request.cpp Sampling/Sampler.cpp Sampling/Samples.cpp
  Sampling/Shard.cpp Sampling/Survey.cpp Sampling/Verifier.cpp Accept.cpp SampleShard.cpp)
