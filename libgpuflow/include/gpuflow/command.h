/* Commands: the four things that a GPU can be told to do. The same value can run on a stream, wait in a list,
 * or be a node of a graph. Each is checked when it is given, so one that is out of range never reaches the
 * device. */
#pragma once

#include <gpuflow/memory.h>
#include <gpuflow/module.h>

G_BEGIN_DECLS

typedef struct {
  gconstpointer value;
  gsize size;
  GpuflowMemory *memory; /* if the value is its address; else NULL */
} GpuflowArgument;

/* A scalar, a struct or a raw pointer: GPUFLOW_ARGUMENT(float, 2.5). It is valid to the end of the enclosing
 * block. */
#define GPUFLOW_ARGUMENT(type, ...) ((GpuflowArgument){&(type){__VA_ARGS__}, sizeof(type), NULL})

/* A pointer to the memory's first byte. It takes no reference. */
GPUFLOW_API GpuflowArgument gpuflow_memory_argument(GpuflowMemory *memory);

typedef struct {
  GpuflowKernel *kernel;
  const GpuflowArgument *arguments; /* their count and sizes must be the kernel's */
  guint n_arguments;
  guint grid[3], block[3]; /* a 0 after the first counts as 1 */
  /* If not 0, in place of those two: a 1-D grid of at least this many threads, in blocks of the size that
   * fills the GPU best. */
  guint64 threads;
  gsize shared_bytes;
} GpuflowKernelCall;

/* One end of a copy. Its byte x of row y in slice z lies at x + pitch * (y + rows * z). */
typedef struct {
  GpuflowSpan span;
  gsize pitch, rows; /* 0 for those of the copy itself */
  gsize x, y, z;     /* where the copy starts */
} GpuflowRegion;

typedef struct {
  GpuflowRegion to, from;
  gsize width;         /* in bytes */
  gsize height, depth; /* 0 counts as 1 */
} GpuflowCopy;

typedef struct {
  GpuflowSpan to;     /* on a device, or pinned */
  guint32 value;      /* its low bytes */
  guint element_size; /* 1, 2 or 4 */
  gsize width;        /* in elements */
  gsize height;       /* 0 counts as 1 */
  gsize pitch;        /* in bytes; 0 for that of the width */
} GpuflowFill;

/* `function` runs on a thread of the driver's, and must make no CUDA or gpuflow call. */
typedef struct {
  void (*function)(gpointer data);
  gpointer data;
} GpuflowHostCall;

typedef enum {
  GPUFLOW_COMMAND_KERNEL,
  GPUFLOW_COMMAND_COPY,
  GPUFLOW_COMMAND_FILL,
  GPUFLOW_COMMAND_HOST,
} GpuflowCommandKind;

typedef struct {
  GpuflowCommandKind kind;
  union {
    GpuflowKernelCall kernel;
    GpuflowCopy copy;
    GpuflowFill fill;
    GpuflowHostCall host;
  };
} GpuflowCommand;

/* Each gives a pointer that is valid to the end of the enclosing block: GPUFLOW_FILL(.to = span, .width = 9,
 * ...). */
#define GPUFLOW_LAUNCH(...) (&(GpuflowCommand){GPUFLOW_COMMAND_KERNEL, .kernel = {__VA_ARGS__}})
#define GPUFLOW_COPY(...) (&(GpuflowCommand){GPUFLOW_COMMAND_COPY, .copy = {__VA_ARGS__}})
#define GPUFLOW_FILL(...) (&(GpuflowCommand){GPUFLOW_COMMAND_FILL, .fill = {__VA_ARGS__}})
#define GPUFLOW_HOST_CALL(...) (&(GpuflowCommand){GPUFLOW_COMMAND_HOST, .host = {__VA_ARGS__}})

/* Runs one command and waits for it. Thread-safe. It does not wait for what is queued on the caller's
 * streams. */
GPUFLOW_API gboolean gpuflow_device_run(GpuflowDevice *device, const GpuflowCommand *command, GError **error);

/* Commands that are queued on the host, to be submitted at once with gpuflow_stream_submit(). Thread-safe. */
typedef struct GpuflowCommands GpuflowCommands;

/* The caller owns the list. */
GPUFLOW_API GpuflowCommands *gpuflow_commands_new(GpuflowDevice *device);
GPUFLOW_API void gpuflow_commands_free(GpuflowCommands *commands);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowCommands, gpuflow_commands_free)

/* The list copies the command and its arguments, and holds its kernel and its GpuflowMemory. */
GPUFLOW_API gboolean gpuflow_commands_add(GpuflowCommands *commands, const GpuflowCommand *command,
                                          GError **error);

G_END_DECLS
