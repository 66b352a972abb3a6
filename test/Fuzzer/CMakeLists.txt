# The differential fuzzer.

add_library(topk-fuzz-cases STATIC
  Calls.cpp Experiment.cpp Extras.cpp Sampling.cpp Scores.cpp Setup.cpp
  Statistics.cpp)
target_link_libraries(topk-fuzz-cases PUBLIC topk-test-support)
topk_link_llvm(topk-fuzz-cases LLVM support)

add_executable(topk-fuzz Campaign.cpp Main.cpp Shrink.cpp Tally.cpp)
target_link_libraries(topk-fuzz PRIVATE topk-fuzz-cases)
topk_link_llvm(topk-fuzz LLVM support)
# Its own code runs once for each case, not for each score.
target_compile_options(topk-fuzz PRIVATE -O0)

# A count of kernels, unlike a time, runs the same cases on every machine.
add_test(NAME fuzz COMMAND topk-fuzz --seed 1 --program select --kernels 24)
add_test(NAME fuzz-programs COMMAND topk-fuzz --seed 1 --kernels 7
  --program sample,route,merge,select_blocks,group,accept)
add_test(NAME fuzz-statistics COMMAND topk-fuzz --seed 2 --kernels 7
  --program quantile)
# A sharded call is up to seven kernels. These two reach every stage.
add_test(NAME fuzz-shards COMMAND topk-fuzz --seed 7 --kernels 2
  --program sample_shard)
add_test(NAME fuzz-cpu-schedules COMMAND topk-fuzz --cpu-schedules --size small --seed 2
  --program select --kernels 24)
add_test(NAME fuzz-cpu COMMAND topk-fuzz --device cpu --size small --seed 2
  --program select --kernels 24)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_test(NAME fuzz-cpu-without-avx COMMAND topk-fuzz --device cpu --processor x86-64
    --size small --seed 2 --program select --kernels 24)
endif()
