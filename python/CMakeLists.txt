find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN ringlet ${sources})
ringlet_configure_target(_native)
target_link_libraries(_native PRIVATE ringlet::xray)

# The build folder holds an importable package, for the tests and benchmarks.
set(package ${CMAKE_CURRENT_BINARY_DIR}/ringlet)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ringlet ringlet/*)
file(MAKE_DIRECTORY ${package})
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ringlet/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
