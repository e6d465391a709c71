cmake_minimum_required(VERSION 3.22)
project(squares LANGUAGES CXX)

add_executable(squares squares.cpp)
target_compile_features(squares PRIVATE cxx_std_17)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "IntelLLVM")
  find_package(AdaptiveCpp CONFIG REQUIRED)
  add_sycl_to_target(TARGET squares SOURCES squares.cpp)
endif()
install(TARGETS squares)

enable_testing()
add_test(NAME squares COMMAND squares)
