add_executable(topk-opt Main.cpp TrialParse.cpp)
topk_link_compiler(topk-opt MLIROptLib)
