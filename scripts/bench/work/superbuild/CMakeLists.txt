cmake_minimum_required(VERSION 3.25)
project(superbuild NONE)
include(ExternalProject)

set(prefix ${PROJECT_BINARY_DIR}/install)
set(common CMAKE_ARGS -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE} -DCMAKE_INSTALL_PREFIX=${prefix} -DCMAKE_PREFIX_PATH=${prefix})
ExternalProject_Add(kokkos SOURCE_DIR $ENV{SOURCES}/kokkos ${common})
ExternalProject_Add(fmt SOURCE_DIR $ENV{SOURCES}/fmt ${common} -DFMT_TEST=OFF -DFMT_DOC=OFF)
ExternalProject_Add(spdlog SOURCE_DIR $ENV{SOURCES}/spdlog DEPENDS fmt ${common} -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_EXAMPLE=OFF)
ExternalProject_Add(googletest SOURCE_DIR $ENV{SOURCES}/googletest ${common})
ExternalProject_Add(app SOURCE_DIR ${PROJECT_SOURCE_DIR}/../app BINARY_DIR app BUILD_ALWAYS ON
                    DEPENDS kokkos spdlog googletest ${common} -DPOWER=${POWER})

enable_testing()
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${PROJECT_BINARY_DIR}/app/CTestTestfile.cmake)
