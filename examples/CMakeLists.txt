# A project of its own, which finds an installed topk. See README.md.

cmake_minimum_required(VERSION 3.22)
project(topk-examples LANGUAGES C CXX)

find_package(topk 0.1 REQUIRED)
find_package(CUDAToolkit QUIET)

add_executable(logits logits.cpp)
target_link_libraries(logits PRIVATE topk::topk)

add_executable(sample sample.c)
target_link_libraries(sample PRIVATE topk::topk)

if(CUDAToolkit_FOUND)
  target_compile_definitions(logits PRIVATE WITH_CUDA)
  target_link_libraries(logits PRIVATE CUDA::cudart)

  add_executable(decode_loop decode_loop.c)
  target_link_libraries(decode_loop PRIVATE topk::topk CUDA::cudart)
endif()
