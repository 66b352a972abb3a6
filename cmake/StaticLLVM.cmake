# Finds MLIR and links it, and LLVM, statically. Engines already hold another
# LLVM (Triton's), so ours must stay private to the library that uses it.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "topk needs MLIR 22, but ${MLIR_DIR} holds "
          "${LLVM_PACKAGE_VERSION}. Pass -DMLIR_DIR=<prefix>/lib/cmake/mlir.")
endif()
find_package(Threads REQUIRED)

# topk_link_llvm(<target> [MLIR <libraries>...] [LLVM <components>...])
#
# MLIR's packaged targets depend on the LLVM shared library, so this follows
# their dependencies itself and names the archives by path.
function(topk_link_llvm target)
  cmake_parse_arguments(ARG "" "" "MLIR;LLVM" ${ARGN})
  llvm_map_components_to_libnames(pending ${ARG_LLVM})
  list(APPEND pending ${ARG_MLIR})
  set(seen LLVM MLIR)
  set(libraries)
  while(pending)
    list(POP_FRONT pending library)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" library "${library}")
    if(library IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${library})
    if(library MATCHES "^(LLVM|MLIR)")
      get_target_property(type ${library} TYPE)
      if(NOT type STREQUAL INTERFACE_LIBRARY)
        list(APPEND libraries $<TARGET_FILE:${library}>)
      endif()
      get_target_property(needs ${library} INTERFACE_LINK_LIBRARIES)
      if(needs)
        list(APPEND pending ${needs})
      endif()
    else()
      list(APPEND libraries ${library})
    endif()
  endwhile()
  target_link_libraries(${target} PRIVATE ${libraries} Threads::Threads)
  target_include_directories(${target} SYSTEM PRIVATE
                             ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
endfunction()

# Makes a shared library export the project's own symbols and nothing else.
function(topk_hide_llvm target)
  set(script ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script}
                      LINKER:--exclude-libs,ALL)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  # Every library that we ship comes through here.
  topk_link_manylinux(${target})
endfunction()
