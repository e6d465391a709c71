cmake_minimum_required(VERSION 3.22)
project(heat VERSION 1.0 LANGUAGES CXX)
include(GNUInstallDirs)

find_package(Kokkos 4 REQUIRED)

add_library(heat src/plate.cpp)
target_include_directories(heat PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(heat PUBLIC Kokkos::kokkos)

add_executable(heat-solve src/main.cpp)
target_link_libraries(heat-solve PRIVATE heat)

install(TARGETS heat heat-solve EXPORT heat INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT heat NAMESPACE heat:: FILE heat-targets.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/heat)
install(FILES cmake/heat-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/heat)

option(HEAT_TESTS "Build the tests" ON)
if(HEAT_TESTS)
  enable_testing()
  find_package(GTest CONFIG REQUIRED)
  include(GoogleTest)
  add_executable(heat-tests tests/plate_test.cpp)
  target_link_libraries(heat-tests PRIVATE heat GTest::gtest)
  # Asked for only when the tests run, so that a machine without a GPU can build for one.
  gtest_discover_tests(heat-tests DISCOVERY_MODE PRE_TEST)
  add_test(NAME heat-solve COMMAND heat-solve 32 0.05)
endif()
