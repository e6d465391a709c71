cmake_minimum_required(VERSION 3.22)
project(saxpy LANGUAGES CXX CUDA)

add_executable(saxpy saxpy.cu)
install(TARGETS saxpy)

enable_testing()
add_test(NAME small COMMAND saxpy 1000)
add_test(NAME large COMMAND saxpy 1000000)
