/* Writes the instructions that read other places than a lane's own. */
#include "cuda/writer.h"

/* The body of a function that gives a gather's input for any tile. */
static void write_input_again(GpuflowWriter *writer, const GpuflowInstruction *gather) {
  g_autoptr(GArray) slice = gpuflow_instructions_slice(writer->pass->instructions, gather->inputs[0]);
  gpuflow_write_instructions(writer, slice);
  gpuflow_write_line(writer, "return v%u;", gather->inputs[0]);
}

static void write_window(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *window = instruction_at(writer, value);
  const char *type = gpuflow_real_type(window);
  g_autofree char *function = gpuflow_write_function(writer, window);
  gpuflow_write_line(
      writer,
      "%sv%u = window<%u, %u, %u, %u, %s>(task, tile, __longlong_as_double(%#" G_GINT64_MODIFIER "x),",
      on_its_rows(window), value, window->radius, writer->lanes, window->x_shift, window->y_shift, type,
      (GpuflowConstant){.f64 = window->start}.integer);
  gpuflow_write_line(writer, "[](const Task &task, Tile tile) {");
  write_input_again(writer, window);
  gpuflow_write_line(writer, "}, [&](%s so_far, %s next, int tap) {", type, type);
  if (window->formula->n_inputs == 3)
    gpuflow_write_line(writer, "const %s x[] = {so_far, next, task.constants[%u + tap].%s};", type,
                       window->constant, gpuflow_real_suffix(window));
  else
    gpuflow_write_line(writer, "const %s x[] = {so_far, next};", type);
  gpuflow_write_line(writer, "return %s(x, nullptr, nullptr, 0);", function);
  gpuflow_write_line(writer, "});");
}

static void write_before(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *before = instruction_at(writer, value);
  g_autofree char *history = before->remembers ? g_strdup_printf("&task.memos[%u], ", before->memo)
                                               : g_strdup(before->woven ? "nullptr, " : "");
  gpuflow_write_line(writer, "auto v%u = before(task, tile, v%u, %s[](const Task &task, Tile tile) {", value,
                     before->inputs[0], history);
  write_input_again(writer, before);
  gpuflow_write_line(writer, "});");
}

static void write_around(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *around = instruction_at(writer, value);
  gpuflow_write_line(
      writer, "auto v%u = around<%u, %u, %u, %u, %u, %s>(task, tile, [](const Task &task, Tile tile) {",
      value, around->radius, writer->lanes, around->x_shift, around->y_shift, around->mirrors,
      gpuflow_real_type(around));
  write_input_again(writer, around);
  gpuflow_write_line(writer, "});");
}

static void write_resample(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *to = instruction_at(writer, value), *from = instruction_at(writer, to->inputs[0]);
  gpuflow_write_line(
      writer, "%sv%u = resample<%u, %u, %u, %u, %u, %u, %s>(task, tile, [](const Task &task, Tile tile) {",
      on_its_rows(to), value, writer->lanes, from->x_shift, from->y_shift, to->x_shift, to->y_shift,
      to->by_fields, gpuflow_real_type(to));
  write_input_again(writer, to);
  gpuflow_write_line(writer, "});");
}

static void write_pick(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *pick = instruction_at(writer, value);
  gpuflow_write_line(writer, "%sv%u = pick<%s, GpuflowType(%u), %u>(task.ports[%u], task, tile, %u);",
                     on_its_rows(pick), value, gpuflow_real_type(pick),
                     gpuflow_pass_port(writer->pass, pick->port)->format.type, lanes_of(writer, pick),
                     pick->port, pick->x_shift);
}

static void declare(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *instruction = instruction_at(writer, value);
  gpuflow_write_line(writer, "Lanes<%s, %u> v%u = {};", gpuflow_real_type(instruction),
                     lanes_of(writer, instruction), value);
}

/* The first on each grid writes them all, in one block, so that they share their taps and their loads. */
static void write_resizes(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *first = instruction_at(writer, value);
  const GpuflowFormat *format = &gpuflow_pass_port(writer->pass, first->port)->format;
  GpuflowValue all[GPUFLOW_MAX_COMPONENTS] = {0};
  guint count = 0;
  for (GpuflowValue i = 0; i < writer->pass->instructions->len && count < G_N_ELEMENTS(all); i++)
    if (instruction_at(writer, i)->opcode == GPUFLOW_RESIZE &&
        instruction_at(writer, i)->constant == first->constant)
      all[count++] = i;
  if (all[0] != value) return;
  for (guint i = 0; i < count; i++) declare(writer, all[i]);
  gpuflow_write_line(writer, "%s{", on_its_rows(first));
  gpuflow_write_line(
      writer, "const Footprint<%u, %u, %u, %u, %u, %u, %u, %u, %u> taps(task, tile, task.constants + %u);",
      first->x_shift, first->y_shift, lanes_of(writer, first), format->weave == GPUFLOW_WEAVE_STACKED,
      first->axes[0].sampling, first->axes[0].taps, first->axes[1].sampling, first->axes[1].taps,
      first->by_fields, first->constant);
  for (guint i = 0; i < count; i++) {
    const GpuflowInstruction *resize = instruction_at(writer, all[i]);
    const GpuflowComponent *component = &format->components[resize->component];
    gpuflow_write_line(writer, "v%u = taps.read<%s, GpuflowType(%u), %u, %u>(task.ports[%u], %u);", all[i],
                       gpuflow_real_type(resize), format->type, component->offset, component->step,
                       resize->port, resize->component);
  }
  gpuflow_write_line(writer, "}");
}

void gpuflow_write_gather(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *gather = instruction_at(writer, value);
  if (gather->opcode == GPUFLOW_BEFORE) {
    write_before(writer, value);
  } else if (gather->opcode == GPUFLOW_AROUND) {
    write_around(writer, value);
  } else if (gather->opcode == GPUFLOW_RESIZE) {
    write_resizes(writer, value);
  } else if (gather->opcode == GPUFLOW_NEAR) {
    gpuflow_write_line(writer, "auto v%u = near<%u, %u>(v%u[%u]);", value, lanes_of(writer, gather),
                       gather->near.column, gather->inputs[0], gather->near.row);
  } else {
    declare(writer, value);
    (gather->opcode == GPUFLOW_WINDOW     ? write_window
     : gather->opcode == GPUFLOW_RESAMPLE ? write_resample
                                          : write_pick)(writer, value);
  }
}
