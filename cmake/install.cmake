# Installs the program, and the layers as a CMake package with one component for each.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ringlet)

install(TARGETS ringlet COMPONENT program)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT program)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)

# What a layer links is read back from its target, so the package cannot fall behind the build.
get_property(layers GLOBAL PROPERTY ringlet_layers)
set(layer_table "")
set(linked_dependencies "")
foreach(layer ${layers})
  install(TARGETS ringlet_${layer} EXPORT ringlet-${layer} COMPONENT library
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ringlet-${layer} NAMESPACE ringlet:: DESTINATION ${package_dir}/${layer}
    COMPONENT library)
  install(DIRECTORY include/ringlet/${layer} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ringlet
    COMPONENT library)

  get_target_property(needs ringlet_${layer} LINK_LIBRARIES)
  set(uses ${needs})
  list(FILTER uses INCLUDE REGEX "^ringlet::")
  list(TRANSFORM uses REPLACE "^ringlet::" "")
  list(FILTER needs EXCLUDE REGEX "^ringlet::|BUILD_INTERFACE")
  string(APPEND layer_table "set(ringlet_${layer}_USES \"${uses}\")\n"
    "set(ringlet_${layer}_NEEDS \"${needs}\")\n")
  list(APPEND linked_dependencies ${needs})
endforeach()

configure_file(cmake/ringlet-config.cmake.in package/ringlet-config.cmake @ONLY)
write_basic_package_version_file(package/ringlet-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES cmake/find_dependencies.cmake
  ${PROJECT_BINARY_DIR}/package/ringlet-config.cmake
  ${PROJECT_BINARY_DIR}/package/ringlet-config-version.cmake
  DESTINATION ${package_dir} COMPONENT library)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libringlet-dev RENAME copyright
  COMPONENT library)
