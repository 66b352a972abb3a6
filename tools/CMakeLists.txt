add_subdirectory(topk)
add_subdirectory(topk-opt)
