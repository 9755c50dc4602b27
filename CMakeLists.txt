cmake_minimum_required(VERSION 3.22)
project(ringlet VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Scientific computing on any OpenCL device")

option(RINGLET_BUILD_TESTS "Build the tests, examples and benchmarks" OFF)
option(RINGLET_WARNINGS_AS_ERRORS "Stop at the first compiler warning" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(src/core)
add_subdirectory(src/compute)
add_subdirectory(src/io)
add_subdirectory(src/xray)
add_subdirectory(cli)

if(RINGLET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
