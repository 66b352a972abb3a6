# Installs the licence notices of the third-party code inside our binaries, from
# the Debian packages that supplied it.

set(notices_dir ${CMAKE_INSTALL_DOCDIR}/third-party)

function(topk_install_notice name package)
  file(GLOB notice /usr/share/doc/${package}/copyright)
  if(NOT notice)
    message(WARNING "No Debian package ${package} gives the licence notice of "
                    "${name}. Add that notice before you distribute this build.")
    return()
  endif()
  # Of several versions side by side, the toolchain takes the newest.
  list(SORT notice COMPARE NATURAL)
  list(GET notice -1 notice)
  file(REAL_PATH ${notice} notice)
  install(FILES ${notice} DESTINATION ${notices_dir} RENAME ${name}.txt
          COMPONENT runtime)

  # Debian's notices refer to the common licences instead of quoting them.
  file(READ ${notice} text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]"
         licences "${text}")
  list(REMOVE_DUPLICATES licences)
  foreach(licence IN LISTS licences)
    cmake_path(GET licence FILENAME short)
    file(REAL_PATH ${licence} licence)
    install(FILES ${licence} DESTINATION ${notices_dir}/common-licenses
            RENAME ${short} COMPONENT runtime OPTIONAL)
  endforeach()
endfunction()

topk_install_notice(Boost libboost-context1*-dev)
topk_install_notice(bzip2 libbz2-dev)
topk_install_notice(CLI11 libcli11-dev)
topk_install_notice(DLPack libdlpack-dev)
topk_install_notice(GCC libstdc++-*-dev)
topk_install_notice(glibc libc6-dev)
topk_install_notice(libarchive libarchive-dev)
topk_install_notice(liblzma liblzma-dev)
topk_install_notice(LLVM llvm-22-dev)
topk_install_notice(MLIR libmlir-22-dev)
topk_install_notice(nlohmann-json nlohmann-json3-dev)
topk_install_notice(pybind11 pybind11-dev)
topk_install_notice(zstd libzstd-dev)
