#include "devices.hpp"
#include <dlfcn.h>
#include <stdio.h>

static const char *variable(const char *name) { return getenv(name) ? getenv(name) : "unset"; }

void acpp_start(const char *targets, const char *compiler) {
  // The real one loads its back ends from the prefix that it was built for.
  if (!dlopen(PREFIX "/lib/librt-backend-omp.so", RTLD_NOW))
    abort();
  if ((getenv("ACPP_DEBUG_LEVEL") ? atoi(getenv("ACPP_DEBUG_LEVEL")) : DEBUG_LEVEL) > 2)
    puts("[AdaptiveCpp Info] starting");
  // With no GPU, the real one takes the CPU without a word.
  printf("compiler=%s device=%s\n", compiler, usable_gpu() ? usable_gpu() : "cpu");
  printf("targets=%s backends=%s mask=%s appdb=%s\n", targets, BACKENDS, variable("ACPP_VISIBILITY_MASK"), variable("ACPP_APPDB_DIR"));
}
