cmake_minimum_required(VERSION 3.22)
project(ring LANGUAGES C)

find_package(MPI REQUIRED)
add_executable(ring ring.c)
target_link_libraries(ring PRIVATE MPI::MPI_C)
install(TARGETS ring)

enable_testing()
add_test(NAME two-ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:ring> 2)
set_tests_properties(two-ranks PROPERTIES PROCESSORS 2)
