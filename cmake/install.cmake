include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sluice)
install(TARGETS sluice EXPORT sluice-targets)
foreach(optional sluice_fft sluice_mpi)
  if(TARGET ${optional})
    install(TARGETS ${optional} EXPORT sluice-targets)
  endif()
endforeach()
install(DIRECTORY include/sluice TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT sluice-targets NAMESPACE sluice:: DESTINATION ${package_dir})

configure_package_config_file(cmake/sluice-config.cmake.in sluice-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/FindSluiceFFTW.cmake ${PROJECT_BINARY_DIR}/sluice-config.cmake ${PROJECT_BINARY_DIR}/sluice-config-version.cmake
        DESTINATION ${package_dir})
