#include <heat/plate.hpp>

#include <cstdio>
#include <cstdlib>

int main(int argc, char **argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  const int cells = argc == 3 ? std::atoi(argv[1]) : 0;
  if (cells < 2) {
    std::fprintf(stderr, "usage: heat-solve CELLS TIME, with at least 2 cells\n");
    return 2;
  }
  heat::Plate plate(cells);
  plate.advance(std::atof(argv[2]));
  const double error = plate.error();
  std::printf("%s: heat %.6f, error %.2e\n", Kokkos::DefaultExecutionSpace::name(), plate.heat(), error);
  // The scheme is of second order.
  return error < 1.0 / cells / cells ? 0 : 1;
}
