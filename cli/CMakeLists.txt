file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ringlet ${sources})
ringlet_configure_target(ringlet)
target_link_libraries(ringlet PRIVATE ringlet::algo ringlet::xray ringlet::particles
  $<TARGET_NAME_IF_EXISTS:ringlet::scenes> $<TARGET_NAME_IF_EXISTS:ringlet::cluster>
  CLI11::CLI11 nlohmann_json::nlohmann_json)
ringlet_join_sources(ringlet)
ringlet_optimise_less(ringlet -Og)
