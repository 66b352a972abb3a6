# What the compiler, the runtime and the tools all know of a program.
add_library(topk-support STATIC
  Formula.cpp Options.cpp ProgramName.cpp SelectOptions.cpp Signature.cpp)
