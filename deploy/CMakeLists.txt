# Installs the CMake package, tumble-slurm and the systemd unit, and configures the .deb. The programs, the library, the
# headers and the .proto files are installed by their own folders.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Tumble)
configure_package_config_file(TumbleConfig.cmake.in TumbleConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(TumbleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT TumbleTargets NAMESPACE Tumble:: DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/TumbleConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/TumbleConfigVersion.cmake
  DESTINATION ${package_dir})
if(TUMBLE_SOLVER_ONLY)
  return()
endif()

install(PROGRAMS slurm/tumble-slurm TYPE BIN)
install(FILES systemd/tumble-server.service DESTINATION lib/systemd/system)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tumble project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The tumble command, the gRPC server, the solver library with its headers,\nand the .proto files.")
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3, slurm-client")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
