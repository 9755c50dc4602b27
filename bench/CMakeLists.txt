add_executable(bench_kernel_call kernel_call.cpp)
ringlet_configure_target(bench_kernel_call)
target_link_libraries(bench_kernel_call PRIVATE ringlet::algo)

add_executable(bench_primitives primitives/ringlet.cpp)
ringlet_configure_target(bench_primitives)
target_link_libraries(bench_primitives PRIVATE ringlet::algo)

add_executable(bench_primitives_boost primitives/boost.cpp)
ringlet_configure_target(bench_primitives_boost)
target_link_libraries(bench_primitives_boost PRIVATE ringlet::compute)

find_package(benchmark REQUIRED)
add_executable(bench_decode decode.cpp)
ringlet_configure_target(bench_decode)
target_link_libraries(bench_decode PRIVATE ringlet::io benchmark::benchmark)

add_executable(bench_integrate integrate.cpp)
ringlet_configure_target(bench_integrate)
target_link_libraries(bench_integrate PRIVATE ringlet::xray)

add_executable(bench_write_nexus write_nexus.cpp)
ringlet_configure_target(bench_write_nexus)
target_link_libraries(bench_write_nexus PRIVATE ringlet::xray)

add_executable(bench_reference_scan reference_scan.cpp)
ringlet_configure_target(bench_reference_scan)
target_link_libraries(bench_reference_scan PRIVATE ringlet::xray)

add_executable(bench_device_decode device_decode.cpp)
ringlet_configure_target(bench_device_decode)
target_link_libraries(bench_device_decode PRIVATE ringlet::xray)

add_executable(bench_ceilings ceilings.cpp)
ringlet_configure_target(bench_ceilings)
target_link_libraries(bench_ceilings PRIVATE ringlet::compute)

add_executable(bench_particles particles.cpp)
ringlet_configure_target(bench_particles)
target_link_libraries(bench_particles PRIVATE ringlet::particles)

if(RINGLET_HAS_CLUSTER)
  add_executable(bench_blocks blocks.cpp)
  ringlet_configure_target(bench_blocks)
  target_link_libraries(bench_blocks PRIVATE ringlet::grid ringlet::cluster)
endif()

if(RINGLET_HAS_VIEW)
  add_executable(bench_sharing sharing.cpp)
  ringlet_configure_target(bench_sharing)
  target_link_libraries(bench_sharing PRIVATE ringlet::view)
endif()
