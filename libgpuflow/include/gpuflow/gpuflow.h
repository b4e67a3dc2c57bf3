/* All of libgpuflow. */
#pragma once

#include <gpuflow/array.h>
#include <gpuflow/block.h>
#include <gpuflow/chain.h>
#include <gpuflow/config.h>
#include <gpuflow/error.h>
#include <gpuflow/layout.h>
#include <gpuflow/operation.h>
#include <gpuflow/report.h>
#include <gpuflow/step.h>

#if GPUFLOW_HAVE_CUDA
#include <gpuflow/command.h>
#include <gpuflow/device.h>
#include <gpuflow/graph.h>
#include <gpuflow/memory.h>
#include <gpuflow/module.h>
#include <gpuflow/stream.h>
#endif
