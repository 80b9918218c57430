include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sluice)
get_property(libraries GLOBAL PROPERTY sluice_libraries)
install(TARGETS ${libraries} EXPORT sluice-targets)
install(DIRECTORY include/sluice TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT sluice-targets NAMESPACE sluice:: DESTINATION ${package_dir})

configure_package_config_file(cmake/sluice-config.cmake.in sluice-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/FindSluiceFFTW.cmake ${PROJECT_BINARY_DIR}/sluice-config.cmake ${PROJECT_BINARY_DIR}/sluice-config-version.cmake
        DESTINATION ${package_dir})
