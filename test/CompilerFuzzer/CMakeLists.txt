# The compiler's fuzzer.

find_package(CLI11 2 REQUIRED)

add_executable(topk-fuzz-compiler
  Arithmetic.cpp
  Campaign.cpp
  Conduct.cpp
  Coverage.cpp
  Elements.cpp
  Evaluate.cpp
  Experiment.cpp
  FloatReductions.cpp
  Functions.cpp
  Generate.cpp
  GenerateKeys.cpp
  GenerateMeasures.cpp
  GenerateScalars.cpp
  GenerateScreens.cpp
  GenerateSets.cpp
  GenerateStatements.cpp
  Judge.cpp
  Main.cpp
  Program.cpp
  Record.cpp
  Shrink.cpp
  Traits.cpp)
target_link_libraries(topk-fuzz-compiler PRIVATE
  CLI11::CLI11 topk-compiler topk-test-support)
add_dependencies(topk-fuzz-compiler topk-emulator)
# It spends its time in the compiler and the emulator, not in its own code.
target_compile_options(topk-fuzz-compiler PRIVATE -O0)
# The evaluation must round as often as a kernel does.
target_compile_options(topk-fuzz-compiler PRIVATE -ffp-contract=off)

# So short a run reaches every op and trait only from some seeds.
add_test(NAME fuzz-compiler COMMAND topk-fuzz-compiler --seed 150 --programs 40)
add_test(NAME fuzz-compiler-cpu COMMAND topk-fuzz-compiler --device cpu --seed 1
  --programs 12 --no-coverage)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME corrupt-ir COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/corrupt_ir.py
  --opt $<TARGET_FILE:topk-opt> --topk $<TARGET_FILE:topk-command>)
