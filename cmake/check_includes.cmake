# cmake -DROOT=<source folder> -P check_includes.cmake fails if an #include breaks the layer table,
# or if a public header includes a private one. The compiler cannot tell: it sees all of src/.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/layers.cmake)

set(faults "")
foreach(layer ${ringlet_known_layers})
  set(forbidden ${ringlet_known_layers})
  list(REMOVE_ITEM forbidden ${layer} ${ringlet_uses_${layer}})
  list(JOIN forbidden "|" forbidden)
  list(JOIN ringlet_known_layers "|" any)
  foreach(folder src include/ringlet)
    # A relative path would hide which layer it leads to.
    set(wrong "(ringlet/)?(${forbidden})/|\\.|[^\">]*/\\.\\./")
    if(NOT folder STREQUAL src)
      string(APPEND wrong "|(${any})/")
    endif()
    file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${folder}/${layer}/*.[ch]pp)
    foreach(file ${files})
      file(STRINGS ${ROOT}/${file} lines REGEX "^[ \t]*#[ \t]*include[ \t]*[<\"](${wrong})")
      foreach(line ${lines})
        string(APPEND faults "\n  ${file}: ${line}")
      endforeach()
    endforeach()
  endforeach()
endforeach()

if(faults)
  message(FATAL_ERROR "A layer may include only itself and those that cmake/layers.cmake names, by "
    "paths without dots, and a public header only public ones. These do not:${faults}")
endif()
