/* Refuses commands that are out of range, before they reach the device. */
#include "device/command.h"

G_GNUC_PRINTF(2, 3) static gboolean refuse(GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, format, arguments));
  va_end(arguments);
  return FALSE;
}

/* a * b + c, or G_MAXSIZE if that overflows. */
static gsize reach(gsize a, gsize b, gsize c) {
  gsize result;
  return g_size_checked_mul(&result, a, b) && g_size_checked_add(&result, result, c) ? result : G_MAXSIZE;
}

static gboolean check_span(GpuflowSpan span, gsize end, const char *what, GError **error) {
  if (!span.data) return refuse(error, "%s is NULL", what);
  if (end <= span.size && end != G_MAXSIZE) return TRUE;
  return refuse(error, "%s has %zu bytes, and would need %zu", what, span.size, end);
}

static gboolean check_region(const GpuflowRegion *given, const GpuflowCopy *copy, const GpuflowDevice *device,
                             const char *what, GError **error) {
  GpuflowRegion filled = *given, *region = &filled;
  gpuflow_region_complete(region, copy);
  gsize right = reach(1, region->x, copy->width), bottom = reach(1, region->y, copy->height);
  gboolean has_slices = copy->depth > 1 || region->z, has_rows = has_slices || bottom > 1;
  if (has_rows && right > region->pitch)
    return refuse(error, "%s has rows of %zu bytes, and would need %zu", what, region->pitch, right);
  if (has_slices && bottom > region->rows)
    return refuse(error, "%s has slices of %zu rows, and would need %zu", what, region->rows, bottom);
  if (copy->height * copy->depth > 1 && region->pitch > (gsize)device->max_pitch)
    return refuse(error, "%s has a pitch of %zu, past the limit of %d", what, region->pitch,
                  device->max_pitch);
  gsize last_row = reach(reach(1, region->z, copy->depth - 1), region->rows, bottom - 1);
  return check_span(region->span, reach(last_row, region->pitch, right), what, error);
}

static gboolean check_copy(GpuflowCopy *copy, const GpuflowDevice *device, GError **error) {
  if (!copy->width) return refuse(error, "A copy of zero bytes is an error");
  copy->height = MAX(copy->height, 1);
  copy->depth = MAX(copy->depth, 1);
  return check_region(&copy->to, copy, device, "The copy's destination", error) &&
         check_region(&copy->from, copy, device, "The copy's source", error);
}

static gboolean check_fill(GpuflowFill *fill, GError **error) {
  guint size = fill->element_size;
  if (size != 1 && size != 2 && size != 4)
    return refuse(error, "A fill's elements have 1, 2 or 4 bytes, not %u", size);
  if (!fill->width) return refuse(error, "A fill of zero elements is an error");
  gsize row = reach(fill->width, size, 0);
  fill->height = MAX(fill->height, 1);
  if (!fill->pitch || fill->height == 1) fill->pitch = row;
  if (size < 4) fill->value &= (1U << 8 * size) - 1;
  if (fill->pitch < row)
    return refuse(error, "The fill has rows of %zu bytes, and would need %zu", fill->pitch, row);
  if (!check_span(fill->to, reach(fill->height - 1, fill->pitch, row), "The fill's destination", error))
    return FALSE;
  return ((guintptr)fill->to.data | fill->pitch) % size == 0 ||
         refuse(error, "A fill's address and pitch must be multiples of its elements' %u bytes", size);
}

static gboolean check_arguments(const GpuflowKernelCall *call, GError **error) {
  const GpuflowKernel *kernel = call->kernel;
  const GArray *sizes = kernel->parameter_sizes;
  if (sizes && call->n_arguments != sizes->len)
    return refuse(error, "%s takes %u arguments, not %u", kernel->name, sizes->len, call->n_arguments);
  if (call->n_arguments > GPUFLOW_MAX_ARGUMENTS)
    return refuse(error, "%s has arguments past the limit of %d", kernel->name, GPUFLOW_MAX_ARGUMENTS);
  for (guint i = 0; i < call->n_arguments; i++) {
    if (!call->arguments || !call->arguments[i].value)
      return refuse(error, "Argument %u of %s is NULL", i, kernel->name);
    if (sizes && call->arguments[i].size != g_array_index(sizes, gsize, i))
      return refuse(error, "Argument %u of %s has %zu bytes, not %zu", i, kernel->name,
                    g_array_index(sizes, gsize, i), call->arguments[i].size);
  }
  return TRUE;
}

/* A kernel must ask for more shared memory than 48 KiB. */
static gboolean allow_shared(GpuflowKernel *kernel, gsize bytes, GError **error) {
  int most = kernel->device->max_shared_bytes - kernel->static_shared_bytes;
  if (bytes <= (gsize)kernel->allowed_shared_bytes) return TRUE;
  if (bytes > (gsize)most)
    return refuse(error, "%s can have %d bytes of dynamic shared memory, not %zu", kernel->name, most, bytes);
  if (!GPUFLOW_CUDA_ON(kernel->device, error, cuFuncSetAttribute, kernel->handle,
                       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most))
    return FALSE;
  kernel->allowed_shared_bytes = most;
  return TRUE;
}

static gboolean choose_grid(GpuflowKernelCall *call, GError **error) {
  GpuflowKernel *kernel = call->kernel;
  int threads = call->shared_bytes ? 0 : kernel->best_threads, blocks;
  if (!threads && !GPUFLOW_CUDA_ON(kernel->device, error, cuOccupancyMaxPotentialBlockSize, &blocks, &threads,
                                   kernel->handle, NULL, call->shared_bytes, 0))
    return FALSE;
  if (!call->shared_bytes) kernel->best_threads = threads;
  call->block[0] = threads, call->block[1] = call->block[2] = 1;
  call->grid[0] = MIN((call->threads - 1) / threads + 1, G_MAXUINT), call->grid[1] = call->grid[2] = 1;
  return TRUE;
}

static gboolean check_launch(GpuflowKernelCall *call, const GpuflowDevice *device, GError **error) {
  GpuflowKernel *kernel = call->kernel;
  if (!kernel) return refuse(error, "A launch needs a kernel");
  if (kernel->device != device)
    return refuse(error, "%s is on cuda:%u, not cuda:%u", kernel->name, kernel->device->index, device->index);
  if (!check_arguments(call, error) || !allow_shared(kernel, call->shared_bytes, error)) return FALSE;
  if (call->threads && !choose_grid(call, error)) return FALSE;
  if (!call->grid[0] || !call->block[0])
    return refuse(error, "The launch of %s has no threads: give a grid and a block, or a count",
                  kernel->name);
  for (guint i = 0; i < 3; i++) {
    call->grid[i] = MAX(call->grid[i], 1), call->block[i] = MAX(call->block[i], 1);
    if (call->grid[i] > (guint)device->max_grid[i] || call->block[i] > (guint)device->max_block[i])
      return refuse(error,
                    "The launch of %s has %u blocks of %u threads along %c, past the limit of %d of %d",
                    kernel->name, call->grid[i], call->block[i], "xyz"[i], device -> max_grid[i],
                    device -> max_block[i]);
  }
  guint threads = call->block[0] * call->block[1] * call->block[2];
  return threads <= (guint)kernel->max_threads || refuse(error, "%s can have %d threads in a block, not %u",
                                                         kernel->name, kernel->max_threads, threads);
}

gboolean gpuflow_command_check(const GpuflowCommand *command, GpuflowDevice *device, GpuflowCommand *checked,
                               GError **error) {
  *checked = *command;
  switch (command->kind) {
  case GPUFLOW_COMMAND_KERNEL: return check_launch(&checked->kernel, device, error);
  case GPUFLOW_COMMAND_COPY: return check_copy(&checked->copy, device, error);
  case GPUFLOW_COMMAND_FILL: return check_fill(&checked->fill, error);
  case GPUFLOW_COMMAND_HOST: return command->host.function || refuse(error, "A host call needs a function");
  }
  return refuse(error, "%d is no kind of command", command->kind);
}
