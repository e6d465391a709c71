#include <heat/plate.hpp>

#include <cmath>
#include <gtest/gtest.h>

namespace {

constexpr double pi = Kokkos::numbers::pi;

double error_after(int cells, double time) {
  heat::Plate plate(cells);
  plate.advance(time);
  return plate.error();
}

} // namespace

TEST(Plate, FollowsTheAnalyticSolution) { EXPECT_LT(error_after(32, 0.05), 5e-4); }

TEST(Plate, ConvergesAtSecondOrder) { EXPECT_NEAR(error_after(16, 0.05) / error_after(32, 0.05), 4, 0.1); }

TEST(Plate, LosesHeatAtTheAnalyticRate) {
  heat::Plate plate(32);
  EXPECT_NEAR(plate.heat(), 4 / (pi * pi), 1e-3);
  plate.advance(0.05);
  EXPECT_NEAR(plate.heat(), 4 / (pi * pi) * std::exp(-2 * pi * pi * 0.05), 1e-3);
}

TEST(Plate, RefusesAGridWithNoInterior) { EXPECT_THROW(heat::Plate(1), std::invalid_argument); }

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  Kokkos::ScopeGuard kokkos(argc, argv);
  return RUN_ALL_TESTS();
}
