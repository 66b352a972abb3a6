# The mutation tests.

add_executable(topk-mutate
  Conditions.cpp
  Explanations.cpp
  Listing.cpp
  Main.cpp
  Mutant.cpp
  OwnPrograms.cpp
  Races.cpp
  ShippedPrograms.cpp
  Subject.cpp)
target_link_libraries(topk-mutate PRIVATE topk-compiler topk-fuzz-cases)
topk_link_llvm(topk-mutate LLVM support)
# It spends its time in the compiler and the emulator, not in its own code.
target_compile_options(topk-mutate PRIVATE -O0)

# A few mutants only: `./dev mutate` tries them all.
add_test(NAME mutate COMMAND topk-mutate --kernel warps --most 4)
add_test(NAME mutate-own COMMAND topk-mutate --kernel sums --most 2)
add_test(NAME mutate-shard COMMAND topk-mutate --kernel shard_peaks)
