# xtask has CMake include this after each project() call.
#
# Flags come through CFLAGS and the like, which a project or toolchain file loses by setting CMAKE_<LANG>_FLAGS. Once all
# targets exist, this gives XTASK_FLAGS_<LANG> back to those that lost them, and adds XTASK_LAST_<LANG>: flags that must
# follow the build type's, or that only a target property can quote.

foreach(xtask_file IN LISTS XTASK_PROJECT_INCLUDE)
  include("${xtask_file}")
endforeach()

if(NOT COMMAND xtask_apply_flags)
  cmake_policy(PUSH)
  cmake_policy(VERSION 3.22)

  function(xtask_missing_flags result directory variable kind)
    get_directory_property(present DIRECTORY "${directory}" DEFINITION ${variable})
    string(FIND "${present}" "${XTASK_FLAGS_${kind}}" position)
    set(flags "${XTASK_LAST_${kind}}")
    if(position EQUAL -1)
      set(flags "${XTASK_FLAGS_${kind}} ${flags}")
    endif()
    string(REPLACE ">" "$<ANGLE-R>" flags "${flags}")
    string(REPLACE "," "$<COMMA>" flags "${flags}")
    string(REPLACE ";" "\\;" flags "${flags}")
    set(${result} "${flags}" PARENT_SCOPE)
  endfunction()

  function(xtask_apply_flags directory)
    get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      get_target_property(type ${target} TYPE)
      if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
        foreach(language C CXX CUDA HIP Fortran)
          xtask_missing_flags(flags "${directory}" CMAKE_${language}_FLAGS ${language})
          if(NOT flags STREQUAL "")
            set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS
                         "$<$<COMPILE_LANGUAGE:${language}>:SHELL:${flags}>")
          endif()
        endforeach()
      endif()
      if(type MATCHES "^(EXE|SHARED|MODULE)")
        xtask_missing_flags(flags "${directory}" CMAKE_${CMAKE_MATCH_1}_LINKER_FLAGS LINK)
        if(NOT flags STREQUAL "")
          set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "$<HOST_LINK:SHELL:${flags}>")
        endif()
      endif()
    endforeach()
    get_directory_property(children DIRECTORY "${directory}" SUBDIRECTORIES)
    foreach(child IN LISTS children)
      xtask_apply_flags("${child}")
    endforeach()
  endfunction()

  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL xtask_apply_flags "${CMAKE_SOURCE_DIR}")
  cmake_policy(POP)
endif()

# A cross-compiling toolchain looks for packages only below these.
if(CMAKE_FIND_ROOT_PATH AND CMAKE_PREFIX_PATH)
  list(APPEND CMAKE_FIND_ROOT_PATH ${CMAKE_PREFIX_PATH})
  list(REMOVE_DUPLICATES CMAKE_FIND_ROOT_PATH)
endif()
