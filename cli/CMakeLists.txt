file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ringlet ${sources})
ringlet_configure_target(ringlet)
target_link_libraries(ringlet PRIVATE ringlet::algo ringlet::xray ringlet::particles
  $<TARGET_NAME_IF_EXISTS:ringlet::scenes> CLI11::CLI11 nlohmann_json::nlohmann_json)
# These run once; optimising their templates only slows the build.
set_source_files_properties(arguments.cpp devices.cpp PROPERTIES COMPILE_OPTIONS -O0)
