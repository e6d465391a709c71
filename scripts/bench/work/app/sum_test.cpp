#include <gtest/gtest.h>

double sum_of_powers(int count);

TEST(Sum, OfTheFirstTwo) { EXPECT_EQ(sum_of_powers(2), 1 + (1 << POWER)); }
