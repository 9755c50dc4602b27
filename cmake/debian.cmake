# Two Debian packages, so that the program's users need no compiler's libraries. Include this after
# install.cmake, which gathers linked_dependencies.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Ringlet authors" CACHE STRING "Maintainer of the Debian packages")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL program library)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME ringlet)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION
  "The ringlet command integrates X-ray detector frames and simulates particles.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS fonts-dejavu-core)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS opencl-icd)
if(RINGLET_HAS_VIEW)
  # These are loaded at their first use, where dpkg-shlibdeps cannot see them.
  set(for_drawing "libglfw3, libgl1, libegl1")
  string(APPEND CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS ", ${for_drawing}")
  set(CPACK_DEBIAN_LIBRARY_PACKAGE_RECOMMENDS ${for_drawing})
endif()

# The layers are static, so their users link what they link.
set(packages pkg-config)
foreach(target ${linked_dependencies})
  get_property(package GLOBAL PROPERTY ringlet_debian_${target})
  list(APPEND packages ${package})
endforeach()
list(REMOVE_DUPLICATES packages)
list(JOIN packages ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libringlet-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "Ringlet's headers, static libraries and CMake package.")

include(CPack)
