add_executable(topk-opt Main.cpp)
topk_link_compiler(topk-opt MLIROptLib)
