/* What streams, lists and graphs do with a command. */
#pragma once

#include "device/handles.h"

enum { GPUFLOW_MAX_ARGUMENTS = 256 };

/* Gives the command with its defaults filled in, or fails if it is out of range. The calls below take such a
 * one. */
gboolean gpuflow_command_check(const GpuflowCommand *command, GpuflowDevice *device, GpuflowCommand *checked,
                               GError **error);

/* Not part of checking, so that a node that is read, resized and set again follows its new size. */
static inline void gpuflow_region_complete(GpuflowRegion *region, const GpuflowCopy *copy) {
  if (!region->pitch) region->pitch = copy->width;
  if (!region->rows) region->rows = copy->height;
}

/* A copy that owns its arguments and holds what they name. */
GpuflowCommand *gpuflow_command_keep(const GpuflowCommand *command);
void gpuflow_command_free(GpuflowCommand *command);

/* Lines for people to read. The caller owns the string. */
char *gpuflow_command_describe(const GpuflowCommand *command);

/* These three need the device's context to be current. */
gboolean gpuflow_command_issue(const GpuflowCommand *command, CUstream stream, GError **error);
gboolean gpuflow_command_add_node(const GpuflowCommand *command, CUcontext context, CUgraph graph,
                                  const CUgraphNode *after, guint n_after, CUgraphNode *node, GError **error);
gboolean gpuflow_command_update_node(const GpuflowCommand *command, CUcontext context, CUgraphExec instance,
                                     CUgraphNode node);

struct GpuflowCommands {
  GpuflowDevice *device;
  GMutex lock;
  GPtrArray *list;
};
