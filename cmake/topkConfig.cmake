# What find_package(topk) reads. It defines topk::topk, and also topk::dsl if the
# compiler is installed; ask for that with `COMPONENTS dsl`.

include(${CMAKE_CURRENT_LIST_DIR}/topkRuntime.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/topkDsl.cmake OPTIONAL)

foreach(topk_component IN LISTS topk_FIND_COMPONENTS)
  if(TARGET topk::${topk_component})
    set(topk_${topk_component}_FOUND TRUE)
  elseif(topk_FIND_REQUIRED_${topk_component})
    set(topk_FOUND FALSE)
    set(topk_NOT_FOUND_MESSAGE "This topk has no topk::${topk_component}. \
The only component is dsl, which is installed with the compiler.")
  endif()
endforeach()
unset(topk_component)
