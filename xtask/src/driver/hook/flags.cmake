# Flags come through CFLAGS and the like, which a project or toolchain file loses by setting CMAKE_<LANG>_FLAGS. These
# functions give each target three lists:
#
#   XTASK_FLAGS_<LANG>   is what came that way, and goes to the targets that lost it.
#   XTASK_ERRORS_<LANG>  makes warnings errors, which would fail configure checks. It goes before the target's own options.
#   XTASK_LAST_<LANG>    must follow the build type's flags, or can be quoted only in a target's property.

function(xtask_quote_flags result flags)
  string(REPLACE ">" "$<ANGLE-R>" flags "${flags}")
  string(REPLACE "," "$<COMMA>" flags "${flags}")
  string(REPLACE ";" "\\;" flags "${flags}")
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

function(xtask_missing_flags result present kind)
  string(FIND "${present}" "${XTASK_FLAGS_${kind}}" position)
  set(flags "${XTASK_LAST_${kind}}")
  if(position EQUAL -1)
    set(flags "${XTASK_FLAGS_${kind}} ${flags}")
  endif()
  xtask_quote_flags(flags "${flags}")
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

function(xtask_add_compile_flags target directory)
  foreach(language C CXX CUDA HIP Fortran)
    get_directory_property(present DIRECTORY "${directory}" DEFINITION CMAKE_${language}_FLAGS)
    # A project may exempt a folder, such as one of third-party code.
    if(XTASK_ERRORS_${language} AND NOT present MATCHES "-Wno-error( |$)")
      xtask_quote_flags(flags "${XTASK_ERRORS_${language}}")
      target_compile_options(${target} BEFORE PRIVATE "$<$<COMPILE_LANGUAGE:${language}>:SHELL:${flags}>")
    endif()
    xtask_missing_flags(flags "${present}" ${language})
    if(NOT flags STREQUAL "")
      set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:${language}>:SHELL:${flags}>")
    endif()
  endforeach()
endfunction()

function(xtask_add_link_flags target directory kind)
  get_directory_property(present DIRECTORY "${directory}" DEFINITION CMAKE_${kind}_LINKER_FLAGS)
  xtask_missing_flags(flags "${present}" LINK)
  if(NOT flags STREQUAL "")
    set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "$<HOST_LINK:SHELL:${flags}>")
  endif()
endfunction()
