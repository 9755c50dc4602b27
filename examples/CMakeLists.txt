# Each example is a program and a test.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  if(name STREQUAL wave)
    continue()
  endif()
  add_executable(example_${name} ${source})
  ringlet_configure_target(example_${name})
  target_link_libraries(example_${name} PRIVATE ringlet::grid ringlet::particles ringlet::xray)
  add_test(NAME example.${name} COMMAND example_${name})
  set_tests_properties(example.${name} PROPERTIES
    ENVIRONMENT RINGLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endforeach()

if(RINGLET_HAS_VIEW)
  add_executable(example_wave wave.cpp)
  ringlet_configure_target(example_wave)
  target_link_libraries(example_wave PRIVATE ringlet::view)
  add_test(NAME example.wave COMMAND example_wave wave.png)
  set_tests_properties(example.wave PROPERTIES
    ENVIRONMENT RINGLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endif()
