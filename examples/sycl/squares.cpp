#include <cstdio>
#include <sycl/sycl.hpp>

int main() {
  constexpr long count = 1000;
  sycl::queue queue;
  long *squares = sycl::malloc_shared<long>(count, queue);
  queue.parallel_for(sycl::range<1>(count), [=](sycl::id<1> i) { squares[i[0]] = i[0] * i[0]; });
  queue.wait();

  long sum = 0;
  for (long i = 0; i < count; ++i)
    sum += squares[i];
  sycl::free(squares, queue);
  std::printf("sum of squares: %ld\n", sum);
  return sum != (count - 1) * count * (2 * count - 1) / 6;
}
