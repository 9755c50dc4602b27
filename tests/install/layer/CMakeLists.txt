# Uses one layer of an installed Ringlet, and nothing else of it.
cmake_minimum_required(VERSION 3.22)
project(layer LANGUAGES CXX)

find_package(ringlet ${VERSION} REQUIRED COMPONENTS ${LAYER} OPTIONAL_COMPONENTS ${OPTIONAL})
get_directory_property(imported IMPORTED_TARGETS)
file(WRITE ${PROJECT_BINARY_DIR}/imported.txt "${imported}")

# Each header is included twice, for the sake of its guard. With ALONE, it has a file of its own.
get_target_property(folder ringlet::${LAYER} INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB_RECURSE headers RELATIVE ${folder} ${folder}/ringlet/${LAYER}/*.hpp)
file(WRITE ${PROJECT_BINARY_DIR}/main.cpp "int main() {}\n")
add_executable(layer ${PROJECT_BINARY_DIR}/main.cpp)
foreach(header ${headers})
  set(source ${PROJECT_BINARY_DIR}/main.cpp)
  if(ALONE)
    set(source ${PROJECT_BINARY_DIR}/${header}.cpp)
    target_sources(layer PRIVATE ${source})
  endif()
  file(APPEND ${source} "#include <${header}>\n#include <${header}>\n")
endforeach()

# Linking every object of the layer shows any library that the component forgets.
target_link_libraries(layer PRIVATE
  -Wl,--whole-archive $<TARGET_FILE:ringlet::${LAYER}> -Wl,--no-whole-archive ringlet::${LAYER})
