find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support STATIC support/files.cpp)
ringlet_configure_target(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC ringlet::core GTest::gtest GTest::gtest_main)

# Makes the program <layer>_tests from every source in tests/<layer>.
function(ringlet_add_tests layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${layer}_tests ${sources})
  ringlet_configure_target(${layer}_tests)
  # Tests spend their time in the library; optimising them only slows the build.
  target_compile_options(${layer}_tests PRIVATE -O0)
  target_link_libraries(${layer}_tests PRIVATE ringlet::${layer} test_support ${ARGN})
  gtest_discover_tests(${layer}_tests TEST_PREFIX ${layer}. DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60)
endfunction()

ringlet_add_tests(core)
ringlet_add_tests(compute)
ringlet_add_tests(io HDF5::HDF5 TIFF::TIFF ZLIB::ZLIB BZip2::BZip2 PkgConfig::LZ4 PkgConfig::CAIRO
  PkgConfig::HWY)
ringlet_add_tests(xray nlohmann_json::nlohmann_json rapidcheck PkgConfig::HWY)
target_compile_definitions(xray_tests PRIVATE RINGLET_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
