file(GLOB parsers CONFIGURE_DEPENDS parser.cpp parsers/*.cpp)
add_library(fuzz_parsers OBJECT ${parsers})
ringlet_configure_target(fuzz_parsers)
ringlet_join_sources(fuzz_parsers)
ringlet_optimise_less(fuzz_parsers -Og)
target_link_libraries(fuzz_parsers PUBLIC ringlet::xray ringlet::particles test_support HDF5::HDF5)

# It links only in the preset "fuzz". Elsewhere it tells clang-tidy its flags.
add_executable(fuzzer EXCLUDE_FROM_ALL entry.cpp)
ringlet_configure_target(fuzzer)
target_link_libraries(fuzzer PRIVATE fuzz_parsers)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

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
