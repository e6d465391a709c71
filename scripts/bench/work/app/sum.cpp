#include <Kokkos_Core.hpp>

double sum_of_powers(int count) {
  static Kokkos::ScopeGuard kokkos;
  double sum = 0;
  Kokkos::parallel_reduce(count, KOKKOS_LAMBDA(int i, double &part) { part += Kokkos::pow(i + 1, POWER); }, sum);
  return sum;
}
