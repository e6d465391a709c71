#pragma once
#include <stdlib.h>

void acpp_start(const char *targets, const char *compiler);
#ifdef __clang__
#define ACPP_COMPILER "clang"
#else
#define ACPP_COMPILER "gcc"
#endif

namespace sycl {
template <int> struct id {
  id(size_t value) : value(value) {}
  size_t operator[](int) const { return value; }
  size_t value;
};
template <int dimensions> using range = id<dimensions>;

struct queue {
  queue() { acpp_start(ACPP_TARGETS, ACPP_COMPILER); }
  template <class Kernel> void parallel_for(range<1> count, Kernel kernel) {
    for (size_t i = 0; i < count[0]; ++i)
      kernel(id<1>(i));
  }
  void wait() {}
};

template <class T> T *malloc_shared(size_t count, queue &) { return static_cast<T *>(malloc(count * sizeof(T))); }
inline void free(void *memory, queue &) { ::free(memory); }
} // namespace sycl
