cmake_minimum_required(VERSION 3.22)
project(hello LANGUAGES CXX)

add_executable(hello hello.cpp)
install(TARGETS hello)

enable_testing()
add_test(NAME greets COMMAND hello world)
set_tests_properties(greets PROPERTIES PASS_REGULAR_EXPRESSION "Hello, world")
