# Links what we ship against glibc 2.28 and GCC 8's libstdc++, as the policy
# manylinux_2_28 asks. Only the link changes, so Debian 12's LLVM serves, and
# the tests run the same code as the wheel holds.

set(TOPK_SYSROOT "" CACHE PATH
    "A conda environment with the system libraries of manylinux_2_28; see docs/install.md")

if(TOPK_SYSROOT)
  find_library(TOPK_STATIC_ZSTD libzstd.a REQUIRED)
  add_library(topk-newer-glibc STATIC ${CMAKE_CURRENT_LIST_DIR}/NewerGlibc.c)
endif()

function(topk_link_manylinux target)
  if(NOT TOPK_SYSROOT)
    return()
  endif()
  set(glibc ${TOPK_SYSROOT}/x86_64-conda-linux-gnu/sysroot)
  target_link_options(${target} PRIVATE
    LINKER:--sysroot=${glibc} -B${glibc}/usr/lib64
    -L${glibc}/usr/lib64 -L${TOPK_SYSROOT}/lib
    # The archive supplies only what the old library lacks. The rest stays shared
    # with the host, so that exceptions and streams can cross between libraries.
    LINKER:-lstdc++,-l:libstdc++.a
    # Before 2.34, these were not part of libc.
    LINKER:-lpthread,-ldl,-lrt
    # The policy does not allow libzstd.so. The whole archive leaves that nothing
    # to supply, and the linker drops the parts that nothing calls.
    LINKER:--whole-archive,${TOPK_STATIC_ZSTD},--no-whole-archive
    $<TARGET_FILE:topk-newer-glibc>
    LINKER:--exclude-libs,ALL)
  add_dependencies(${target} topk-newer-glibc)
  set_property(TARGET ${target} APPEND PROPERTY
               LINK_DEPENDS $<TARGET_FILE:topk-newer-glibc>)

  # A symbol that the old libraries lack would otherwise fail only on an old
  # machine. An extension has to leave Python's undefined.
  get_target_property(type ${target} TYPE)
  if(type STREQUAL SHARED_LIBRARY)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
