# The Python package. A build leaves it in build/python, and a wheel holds it
# with the libraries and the command inside.

set(Python_FIND_UNVERSIONED_NAMES FIRST)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED CONFIG)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/topk)

# topk_add_extension(<target> <module> <source>...)
function(topk_add_extension target module)
  python_add_library(${target} MODULE WITH_SOABI ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE pybind11::headers)
  # A RUNPATH would hide the interpreter's own libstdc++, as conda's has. We would
  # load the system's, which may be too old for a torch that is imported later.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  topk_link_manylinux(${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${module}
    LIBRARY_OUTPUT_DIRECTORY ${package}
    INSTALL_RPATH $ORIGIN/lib)
endfunction()

topk_add_extension(topk-python _native
  native/Module.cpp native/Request.cpp native/Tensors.cpp native/XlaHandler.cpp
  ${PROJECT_SOURCE_DIR}/lib/Support/Formula.cpp)
target_link_libraries(topk-python PRIVATE topk::topk)
target_include_directories(topk-python SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})

# It is a module of its own, so that only topk.jit loads the compiler's library.
topk_add_extension(topk-recorder _recorder
  recorder/Control.cpp recorder/Given.cpp recorder/Matrices.cpp
  recorder/Module.cpp recorder/Scalars.cpp recorder/Sets.cpp)
target_link_libraries(topk-recorder PRIVATE topk::dsl)
# It runs once for each kernel, so its build time matters more than its speed.
target_compile_options(topk-recorder PRIVATE -O0)
add_dependencies(topk-python topk-recorder)

if(NOT TOPK_INSTALLED)
  add_dependencies(topk-python topk-command topk-compiler topk-emulator)
endif()

if(SKBUILD)
  install(TARGETS topk-python topk-recorder LIBRARY DESTINATION .)
  if(TOPK_INSTALLED)
    install(DIRECTORY ${TOPK_INSTALLED}/ DESTINATION . USE_SOURCE_PERMISSIONS)
  endif()
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/topk topk/*.py topk/*.pyi topk/py.typed)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/topk/${source} ${package}/${source}
       SYMBOLIC)
endforeach()
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
