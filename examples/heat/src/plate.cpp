#include <heat/plate.hpp>

#include <cmath>
#include <stdexcept>
#include <utility>

namespace heat {
namespace {

using Field = Kokkos::View<double **>;

auto interior(int cells) { return Kokkos::MDRangePolicy<Kokkos::Rank<2>>({1, 1}, {cells, cells}); }

KOKKOS_INLINE_FUNCTION double analytic(int i, int j, int cells, double time) {
  constexpr double pi = Kokkos::numbers::pi;
  return Kokkos::sin(pi * i / cells) * Kokkos::sin(pi * j / cells) * Kokkos::exp(-2 * pi * pi * time);
}

Field initial_field(int cells) {
  if (cells < 2)
    throw std::invalid_argument("a plate needs at least 2 cells a side");
  Field u("temperature", cells + 1, cells + 1);
  Kokkos::parallel_for("start", interior(cells), KOKKOS_LAMBDA(int i, int j) { u(i, j) = analytic(i, j, cells, 0); });
  return u;
}

} // namespace

Plate::Plate(int cells) : cells_(cells), now_(initial_field(cells)), next_("next", cells + 1, cells + 1) {}

void Plate::advance(double duration) {
  // The scheme is stable while dt / dx^2 stays under 1/4.
  const double scaled = duration * cells_ * cells_;
  const auto steps = static_cast<long>(std::ceil(scaled / 0.2));
  for (long step = 0; step < steps; ++step) {
    const double rate = scaled / steps;
    const Field u = now_, next = next_;
    Kokkos::parallel_for("step", interior(cells_), KOKKOS_LAMBDA(int i, int j) {
      next(i, j) = u(i, j) + rate * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j));
    });
    std::swap(now_, next_);
  }
  time_ += duration;
}

double Plate::heat() const {
  const Field u = now_;
  double sum = 0;
  Kokkos::parallel_reduce("heat", interior(cells_), KOKKOS_LAMBDA(int i, int j, double &part) { part += u(i, j); }, sum);
  return sum / cells_ / cells_;
}

double Plate::error() const {
  const Field u = now_;
  const int cells = cells_;
  const double time = time_;
  double worst = 0;
  Kokkos::parallel_reduce("error", interior(cells), KOKKOS_LAMBDA(int i, int j, double &part) {
    part = Kokkos::max(part, Kokkos::abs(u(i, j) - analytic(i, j, cells, time)));
  }, Kokkos::Max<double>(worst));
  return worst;
}

} // namespace heat
