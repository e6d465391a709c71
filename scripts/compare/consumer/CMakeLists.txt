cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

find_path(ARGAGG_INCLUDE argagg/argagg.hpp REQUIRED)
foreach(package cJSON yaml muparser tinyxml2)
  find_package(${package} REQUIRED)
endforeach()
add_executable(consumer consumer.cpp)
target_include_directories(consumer PRIVATE ${ARGAGG_INCLUDE})
target_link_libraries(consumer cjson yaml muparser::muparser tinyxml2::tinyxml2)
install(TARGETS consumer)

enable_testing()
# The installed copy must find its shared libraries too.
add_test(NAME consumer COMMAND ${CMAKE_INSTALL_PREFIX}/bin/consumer "6 * 7")
