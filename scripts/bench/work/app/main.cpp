#include <spdlog/spdlog.h>

double sum_of_powers(int count);

int main() { spdlog::info("the sum for power {} is {}", POWER, sum_of_powers(100)); }
