/* All of libgpuflow. */
#pragma once

#include <gpuflow/array.h>
#include <gpuflow/block.h>
#include <gpuflow/chain.h>
#include <gpuflow/error.h>
#include <gpuflow/layout.h>
#include <gpuflow/operation.h>
#include <gpuflow/step.h>
