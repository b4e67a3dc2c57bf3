#pragma once

#include "stopwatch.h"

/* The default device; NULL for the CPU. */
struct GpuflowDevice *default_gpu(void);

/* The bytes that are in use: this process's on the host, and everyone's on that device. */
gint64 count_memory(void);
