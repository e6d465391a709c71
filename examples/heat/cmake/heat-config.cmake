include(CMakeFindDependencyMacro)
find_dependency(Kokkos)
include("${CMAKE_CURRENT_LIST_DIR}/heat-targets.cmake")
