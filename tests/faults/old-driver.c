/* Stands in for a driver of CUDA 11.8. Only its version may be asked for. */
#include "libgpuflow/device/driver.h"

static int tell_version(int *version) {
  *version = 11080;
  return 0;
}

#define DEFINE(name)                                                                           \
  __attribute__((alias("tell_version"), visibility("default"))) int old_##name(int *) __asm__( \
      G_STRINGIFY(name));

GPUFLOW_DRIVER_FUNCTIONS(DEFINE)
