/* Keeping and describing commands, and lists of them. */
#include "device/command.h"

#include <string.h>

#include "base/numbers.h"

static void for_each_memory(const GpuflowCommand *command, void (*function)(GpuflowMemory *)) {
  GpuflowMemory *spans[2] = {0};
  if (command->kind == GPUFLOW_COMMAND_FILL) spans[0] = command->fill.to.memory;
  if (command->kind == GPUFLOW_COMMAND_COPY)
    spans[0] = command->copy.to.span.memory, spans[1] = command->copy.from.span.memory;
  for (guint i = 0; i < G_N_ELEMENTS(spans); i++)
    if (spans[i]) function(spans[i]);
  for (guint i = 0; command->kind == GPUFLOW_COMMAND_KERNEL && i < command->kernel.n_arguments; i++)
    if (command->kernel.arguments[i].memory) function(command->kernel.arguments[i].memory);
}

static void hold_memory(GpuflowMemory *memory) { gpuflow_memory_ref(memory); }

/* One allocation: the command, its arguments, and their values. */
GpuflowCommand *gpuflow_command_keep(const GpuflowCommand *command) {
  guint count = command->kind == GPUFLOW_COMMAND_KERNEL ? command->kernel.n_arguments : 0;
  gsize offset = gpuflow_round_up(sizeof *command + count * sizeof(GpuflowArgument), 16), size = offset;
  for (guint i = 0; i < count; i++) size += gpuflow_round_up(command->kernel.arguments[i].size, 16);
  GpuflowCommand *kept = g_malloc(size);
  *kept = *command;
  GpuflowArgument *arguments = (GpuflowArgument *)(kept + 1);
  for (guint i = 0; i < count; offset += gpuflow_round_up(arguments[i++].size, 16)) {
    arguments[i] = command->kernel.arguments[i];
    arguments[i].value = memcpy((guint8 *)kept + offset, arguments[i].value, arguments[i].size);
  }
  if (command->kind == GPUFLOW_COMMAND_KERNEL) {
    kept->kernel.arguments = arguments;
    gpuflow_kernel_ref(kept->kernel.kernel);
  }
  for_each_memory(kept, hold_memory);
  return kept;
}

void gpuflow_command_free(GpuflowCommand *command) {
  for_each_memory(command, gpuflow_memory_unref);
  if (command->kind == GPUFLOW_COMMAND_KERNEL) gpuflow_kernel_unref(command->kernel.kernel);
  g_free(command);
}

char *gpuflow_command_describe(const GpuflowCommand *command) {
  const GpuflowKernelCall *call = &command->kernel;
  const GpuflowCopy *copy = &command->copy;
  const GpuflowFill *fill = &command->fill;
  switch (command->kind) {
  case GPUFLOW_COMMAND_KERNEL:
    return g_strdup_printf("%s\n%u x %u x %u blocks of %u x %u x %u", call->kernel->name, call->grid[0],
                           call->grid[1], call->grid[2], call->block[0], call->block[1], call->block[2]);
  case GPUFLOW_COMMAND_COPY:
    return g_strdup_printf("copy\n%zu x %zu x %zu bytes", copy->width, copy->height, copy->depth);
  case GPUFLOW_COMMAND_FILL:
    return g_strdup_printf("fill with 0x%x\n%zu x %zu elements of %u bytes", fill->value, fill->width,
                           fill->height, fill->element_size);
  default: return g_strdup("host call");
  }
}

GpuflowCommands *gpuflow_commands_new(GpuflowDevice *device) {
  GpuflowCommands *commands = g_new0(GpuflowCommands, 1);
  commands->device = device;
  commands->list = g_ptr_array_new_with_free_func((GDestroyNotify)gpuflow_command_free);
  g_mutex_init(&commands->lock);
  return commands;
}

void gpuflow_commands_free(GpuflowCommands *commands) {
  g_ptr_array_unref(commands->list);
  g_mutex_clear(&commands->lock);
  g_free(commands);
}

gboolean gpuflow_commands_add(GpuflowCommands *commands, const GpuflowCommand *command, GError **error) {
  GpuflowCommand checked;
  if (!gpuflow_command_check(command, commands->device, &checked, error)) return FALSE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&commands->lock);
  g_ptr_array_add(commands->list, gpuflow_command_keep(&checked));
  return TRUE;
}
