# Prints the compilers that the toolchain file XTASK_FILE sets. It runs as a script, where directory commands don't exist.
foreach(command add_compile_definitions add_compile_options add_definitions add_link_options include_directories
                link_directories link_libraries)
  function(${command})
  endfunction()
endforeach()
# vcpkg's file would otherwise start to install packages.
set(VCPKG_MANIFEST_MODE OFF CACHE BOOL "" FORCE)

# Each is printed as it is set, since the file may yet fail.
function(xtask_print variable access value)
  if(access STREQUAL "MODIFIED_ACCESS" AND variable MATCHES "^CMAKE_(.*)_COMPILER$")
    message(STATUS "compiler ${CMAKE_MATCH_1}=${value}")
  endif()
endfunction()
set(xtask_languages C CXX CUDA HIP Fortran)
foreach(language IN LISTS xtask_languages)
  variable_watch(CMAKE_${language}_COMPILER xtask_print)
endforeach()
include("${XTASK_FILE}")
foreach(language IN LISTS xtask_languages)
  message(STATUS "compiler ${language}=${CMAKE_${language}_COMPILER}")
endforeach()
