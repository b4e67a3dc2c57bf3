/* Queues a launch's copies, each a GpuflowTransfer. */
#pragma once

#include <gpuflow/stream.h>

gboolean gpuflow_transfer_in_order(GpuflowStream *stream, const GArray *transfers, GError **error);

/* For copies of which none depends on another. */
gboolean gpuflow_transfer_at_once(GpuflowStream *stream, const GArray *transfers, GError **error);
