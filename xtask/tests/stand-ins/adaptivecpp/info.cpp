#include "devices.hpp"
#include <stdio.h>

int main() {
  puts("Loaded backend 0: OpenMP\n  Found device: host device");
  if (strchr(BACKENDS, ' '))
    printf("Loaded backend 1: GPU\n  %s\n", usable_gpu() ? "Found device: a GPU" : "(no devices found)");
}
