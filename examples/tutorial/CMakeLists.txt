# A project of its own, which finds an installed topk. topk's own build includes
# it too, to run the lessons as tests.

cmake_minimum_required(VERSION 3.22)
project(topk-tutorial LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(topk 0.1 REQUIRED COMPONENTS dsl)
  enable_testing()
endif()
find_package(CUDAToolkit QUIET)

foreach(lesson 1_top_k 2_trimmed_mean 3_beam_search 4_gradient 5_by_hand)
  add_executable(lesson_${lesson} ${lesson}.cpp)
  # topk::dsl records and saves a program, and topk::topk runs it.
  target_link_libraries(lesson_${lesson} PRIVATE topk::dsl topk::topk)
  if(CUDAToolkit_FOUND)
    target_compile_definitions(lesson_${lesson} PRIVATE WITH_CUDA)
    target_link_libraries(lesson_${lesson} PRIVATE CUDA::cudart)
  endif()
  add_test(NAME lesson_${lesson} COMMAND lesson_${lesson})
  # A test has no business in the user's cache of kernels.
  set_tests_properties(lesson_${lesson} PROPERTIES ENVIRONMENT TOPK_CACHE_BYTES=0)
endforeach()
