#pragma once

#include "engine/launch.h"

/* Runs a pass that is a routine. */
void gpuflow_cpu_run_routine(const GpuflowLaunch *launch, guint pass);
