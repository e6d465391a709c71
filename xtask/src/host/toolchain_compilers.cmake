# Prints the compilers that the toolchain file FILE sets. It runs as a script, where directory commands don't exist.
foreach(command add_compile_definitions add_compile_options add_definitions add_link_options include_directories
                link_directories link_libraries)
  function(${command})
  endfunction()
endforeach()
include("${FILE}")
foreach(language C CXX CUDA HIP Fortran)
  message(STATUS "compiler ${language}=${CMAKE_${language}_COMPILER}")
endforeach()
