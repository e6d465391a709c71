#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *variable(const char *name) { return getenv(name) ? getenv(name) : "unset"; }

void acpp_start(const char *targets) {
  // The real one loads its back ends from the prefix that it was built for.
  if (access(PREFIX "/bin/acpp", X_OK) != 0)
    abort();
  printf("targets=%s backends=%s mask=%s appdb=%s\n", targets, BACKENDS, variable("ACPP_VISIBILITY_MASK"), variable("ACPP_APPDB_DIR"));
}
