# What `cmake --install` gives. The component `runtime` is all that a program
# needs to build against topk and to run bundles.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/topk)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(topk-command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
set_target_properties(topk-runtime PROPERTIES EXPORT_NAME topk)
set_target_properties(topk-compiler PROPERTIES EXPORT_NAME dsl)

install(TARGETS topk-runtime EXPORT topkRuntime
        LIBRARY COMPONENT runtime
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/topk/topk.h include/topk/topk.hpp
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/topk COMPONENT runtime)
install(FILES LICENSE TYPE DOC COMPONENT runtime)
install(TARGETS topk-emulator LIBRARY COMPONENT emulator)
install(TARGETS topk-command RUNTIME COMPONENT command)

# The language comes with the compiler, and with only the headers that it needs.
install(TARGETS topk-compiler EXPORT topkDsl
        LIBRARY COMPONENT compiler
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS topk-cpu LIBRARY COMPONENT compiler)
install(DIRECTORY include/topk/DSL
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/topk COMPONENT compiler
        PATTERN Embedding.h EXCLUDE)
install(FILES include/topk/Support/ElementType.h include/topk/Support/Export.h
              include/topk/Support/Extent.h include/topk/Support/Ordering.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/topk/Support COMPONENT compiler)

install(EXPORT topkRuntime NAMESPACE topk::
        DESTINATION ${package_dir} COMPONENT runtime)
install(EXPORT topkDsl NAMESPACE topk::
        DESTINATION ${package_dir} COMPONENT compiler)
write_basic_package_version_file(topkConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/topkConfig.cmake ${PROJECT_BINARY_DIR}/topkConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT runtime)

# The file names folders from its own, so the prefix can be chosen or moved later.
file(RELATIVE_PATH pkgconfig_to_include
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/topk.pc.in topk.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/topk.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT runtime)
