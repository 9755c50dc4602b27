file(GLOB parsers CONFIGURE_DEPENDS parser.cpp parsers/*.cpp)
add_library(fuzz_parsers OBJECT ${parsers})
ringlet_configure_target(fuzz_parsers)
ringlet_join_sources(fuzz_parsers)
ringlet_optimise_less(fuzz_parsers -Og)
target_link_libraries(fuzz_parsers PUBLIC ringlet::io test_support HDF5::HDF5)

if(RINGLET_PARSERS_ONLY)
  # Sanitizers are slow to compile, and the parsers above io are a small part of their layers. The
  # linker drops the functions in these files that call the rest.
  set(sources
    algo/source/parameters algo/source/tokens compute/program_cache
    particles/files/columns particles/files/datasets particles/files/h5md_reader
    particles/files/input particles/files/restart particles/files/signal particles/models/formula
    particles/set/set particles/set/transfer
    xray/engine/markers xray/geometry/* xray/job/file_geometry xray/job/inputs xray/job/options
    xray/job/output_names xray/job/pose_table xray/job/worker_* xray/plan/unit
    xray/scan/nexus_reading)
  list(TRANSFORM sources REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${sources})
  add_library(fuzzed_sources STATIC ${sources})
  ringlet_configure_target(fuzzed_sources)
  ringlet_join_sources(fuzzed_sources)
  target_link_libraries(fuzzed_sources
    PUBLIC ringlet::io OpenCL::OpenCL PRIVATE HDF5::HDF5 nlohmann_json::nlohmann_json)
  target_compile_options(fuzzed_sources PRIVATE -ffunction-sections)
  target_link_options(fuzzed_sources INTERFACE -Wl,--gc-sections)
  target_link_libraries(fuzz_parsers PUBLIC fuzzed_sources)
else()
  target_link_libraries(fuzz_parsers PUBLIC ringlet::xray ringlet::particles)
endif()

if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzzer entry.cpp)
  ringlet_configure_target(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_parsers)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_executable(fuzz_tests replay_test.cpp)
ringlet_configure_target(fuzz_tests)
ringlet_optimise_less(fuzz_tests -Og)
target_link_libraries(fuzz_tests PRIVATE fuzz_parsers)
target_compile_definitions(fuzz_tests PRIVATE RINGLET_SEEDS="${seeds}"
  RINGLET_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/findings")

add_test(NAME fuzz.seeds COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/seeds ${seeds})
add_test(NAME fuzz.replay COMMAND fuzz_tests)
set_tests_properties(fuzz.seeds PROPERTIES FIXTURES_SETUP seeds)
set_tests_properties(fuzz.replay PROPERTIES FIXTURES_REQUIRED seeds)
