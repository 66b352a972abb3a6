add_subdirectory(topk)
