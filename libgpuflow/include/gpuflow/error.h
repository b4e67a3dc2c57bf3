/* Errors. A call that can fail returns FALSE or NULL and sets a GError, whose message names the cause. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define GPUFLOW_API __attribute__((visibility("default")))

#define GPUFLOW_ERROR (gpuflow_error_quark())
GPUFLOW_API GQuark gpuflow_error_quark(void);

typedef enum {
  GPUFLOW_ERROR_INVALID,   /* an argument, a setting or the data is wrong */
  GPUFLOW_ERROR_LIMIT,     /* past one of gpuflow's stated limits */
  GPUFLOW_ERROR_NO_DEVICE, /* the GPU, its driver or NVRTC is not there */
  GPUFLOW_ERROR_NO_MEMORY, /* host or device memory ran out */
  GPUFLOW_ERROR_COMPILE,   /* NVRTC refused the source; the message holds its log */
  GPUFLOW_ERROR_BUSY,      /* it can't be done while something else goes on */
  GPUFLOW_ERROR_CUDA, /* any other CUDA call failed; the message has its name, and the name and text of the
                         error */
} GpuflowError;

G_END_DECLS
