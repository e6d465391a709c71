#pragma once
#include <stdlib.h>
#include <string.h>

// Returns a back end that is built, is visible and has a GPU. STAND_IN_GPUS lists those that the machine is to have.
inline const char *usable_gpu() {
  const char *present = getenv("STAND_IN_GPUS");
  const char *mask = getenv("ACPP_VISIBILITY_MASK");
  const char *all[] = {"cuda", "hip", "ocl", "ze"};
  for (const char *name : all)
    if (present && strstr(present, name) && strstr(BACKENDS, name) && (!mask || strstr(mask, name)))
      return name;
  return nullptr;
}
