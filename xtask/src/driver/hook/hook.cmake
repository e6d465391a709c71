# xtask has CMake include this before each project() call.
#
# It changes targets only once they all exist, so that the project's own code finds every variable as plain CMake would
# have it.

foreach(xtask_file IN LISTS XTASK_PROJECT_INCLUDE_BEFORE)
  include("${xtask_file}")
endforeach()

if(COMMAND xtask_amend_targets)
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)
set(XTASK_HOOK_IS_LOADED ON CACHE INTERNAL "")

include("${CMAKE_CURRENT_LIST_DIR}/flags.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/rpath.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/fetch.cmake")

function(xtask_amend_targets directory)
  get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
      xtask_add_compile_flags(${target} "${directory}")
    endif()
    if(type MATCHES "^(EXE|SHARED|MODULE)")
      set(kind ${CMAKE_MATCH_1})
      xtask_add_link_flags(${target} "${directory}" ${kind})
      xtask_add_rpath(${target} "${directory}" ${kind})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    xtask_amend_targets("${child}")
  endforeach()
endfunction()

# Deferring twice puts this after the project's own deferred calls, which may add targets.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
               CALL cmake_language DEFER CALL xtask_amend_targets "${CMAKE_SOURCE_DIR}")

# A cross-compiling toolchain looks for packages only below its roots, which it sets inside project(). That command reads
# CMAKE_PROJECT_INCLUDE when it is done, and by only watching the variable we leave it to the project.
macro(xtask_add_find_roots)
  if(CMAKE_FIND_ROOT_PATH OR CMAKE_SYSROOT)
    list(APPEND CMAKE_FIND_ROOT_PATH ${XTASK_PREFIXES})
    list(REMOVE_DUPLICATES CMAKE_FIND_ROOT_PATH)
  endif()
endmacro()
if(XTASK_PREFIXES)
  variable_watch(CMAKE_PROJECT_INCLUDE xtask_add_find_roots)
endif()

cmake_policy(POP)
