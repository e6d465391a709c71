#pragma once

#include <Kokkos_Core.hpp>

namespace heat {

/// The unit square under u_t = u_xx + u_yy, with its edges held at zero.
/// It starts as sin(pi x) sin(pi y), which keeps its shape and decays as exp(-2 pi^2 t).
class Plate {
public:
  /// Throws std::invalid_argument for fewer than 2 cells a side.
  explicit Plate(int cells);

  /// Takes explicit Euler steps that are small enough to be stable.
  void advance(double duration);

  /// The integral of the temperature.
  double heat() const;

  /// The largest difference from the analytic solution.
  double error() const;

private:
  int cells_;
  double time_ = 0;
  Kokkos::View<double **> now_, next_;
};

} // namespace heat
