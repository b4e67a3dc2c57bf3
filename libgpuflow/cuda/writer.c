#include "cuda/writer.h"

#include "cuda/source.h"

void gpuflow_write_line(GpuflowWriter *writer, const char *format, ...) {
  if (format[0] == '}') writer->depth--;
  va_list arguments;
  va_start(arguments, format);
  g_string_append_printf(writer->code, "%*s", 2 * writer->depth, "");
  g_string_append_vprintf(writer->code, format, arguments);
  va_end(arguments);
  if (writer->code->str[writer->code->len - 1] == '{') writer->depth++;
  g_string_append_c(writer->code, '\n');
}

/* The bytes that `lanes` pixels take in a port's plane. */
static guint tile_bytes(const GpuflowPassPort *port, guint lanes) {
  const GpuflowComponent *component = gpuflow_port_component(port, 0);
  return (lanes >> component->x_shift) * component->step;
}

guint gpuflow_pass_lanes(const GpuflowPass *pass) {
  guint radius = 0;
  for (guint i = 0; i < pass->instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, i);
    if (instruction->opcode == GPUFLOW_WINDOW) radius = MAX(radius, instruction->radius);
  }
  /* The fewest with which a thread moves 16 bytes of some plane, and whole words of each. A window's margins
   * are computed by two threads, so it takes up to 64 bytes to make them the lesser part. */
  for (guint lanes = 4;; lanes *= 2) {
    gboolean is_wide = FALSE, is_whole = TRUE;
    for (guint i = 0; i < pass->ports->len; i++) {
      if (gpuflow_pass_port(pass, i)->is_picked) continue;
      guint bytes = tile_bytes(gpuflow_pass_port(pass, i), lanes);
      is_wide |= bytes >= (lanes > 2 * radius ? 16 : 64);
      is_whole &= bytes % 4 == 0;
    }
    if (lanes == 16 || (is_wide && is_whole)) return lanes;
  }
}

static const GpuflowInstruction *instruction_at(const GpuflowWriter *writer, GpuflowValue value) {
  return gpuflow_instruction_at(writer->pass->instructions, value);
}

static guint lanes_of(const GpuflowWriter *writer, const GpuflowInstruction *instruction) {
  return writer->lanes >> instruction->x_shift;
}

/* A vertically subsampled value exists on the even rows only. */
static const char *on_its_rows(const GpuflowInstruction *instruction) {
  return instruction->y_shift ? "if (tile.row % 2 == 0) " : "";
}

static void write_load(GpuflowWriter *writer, GpuflowValue value, gboolean *is_loaded) {
  const GpuflowInstruction *load = instruction_at(writer, value);
  const GpuflowPassPort *port = gpuflow_pass_port(writer->pass, load->port);
  const GpuflowComponent *component = &port->format.components[load->component];
  const GpuflowComponent *first = gpuflow_port_component(port, 0);
  guint bytes = tile_bytes(port, writer->lanes), p = load->port;
  if (!is_loaded[p]) {
    gpuflow_write_line(writer, "Words<%u> p%u = {};", bytes, p);
    gpuflow_write_line(
        writer, "%sp%u = load<%u>(task.ports[%u], tile.row >> %u, (tile.column >> %u) * %u, tile.is_whole);",
        on_its_rows(load), p, bytes, p, load->y_shift, first->x_shift, first->step);
  }
  is_loaded[p] = TRUE;
  gpuflow_write_line(writer, "auto v%u = unpack<%s, GpuflowType(%u), %u, %u>(p%u);", value,
                     gpuflow_real_type(load), port->format.type, component->offset, component->step, p);
}

static void write_store(GpuflowWriter *writer, const GpuflowInstruction *store) {
  const GpuflowPassPort *port = gpuflow_pass_port(writer->pass, store->port);
  const GpuflowComponent *first = gpuflow_port_component(port, 0);
  gboolean is_packed_422 = store->n_inputs > first->step / gpuflow_type_size(port->format.type);
  gpuflow_write_line(writer, "%s{", on_its_rows(store));
  gpuflow_write_line(writer, "Words<%u> words = {};", tile_bytes(port, writer->lanes));
  for (guint i = 0; i < store->n_inputs; i++) {
    const GpuflowComponent *component = gpuflow_port_component(port, i);
    g_autofree char *values =
        g_strdup_printf(is_packed_422 && i == 0 ? "zero_past_end(v%u, task, tile)" : "v%u", store->inputs[i]);
    gpuflow_write_line(writer, "pack<GpuflowType(%u), %u, %u, %s>(words, %s);", port->format.type,
                       component->offset, component->step, gpuflow_real_type(store), values);
  }
  gpuflow_write_line(
      writer,
      "store(task.ports[%u], tile.row >> %u, tile.row + %u >= task.rows, (tile.column >> %u) * %u, words);",
      store->port, store->y_shift, 1U << store->y_shift, first->x_shift, first->step);
  gpuflow_write_line(writer, "}");
}

char *gpuflow_write_function(GpuflowWriter *writer, const GpuflowInstruction *apply) {
  guint file = writer->files->len;
  if (!g_ptr_array_find(writer->files, apply->formula->source, &file))
    g_ptr_array_add(writer->files, (gpointer)apply->formula->source);
  return g_strdup_printf("file%u::%s_%s", file, apply->formula->name, gpuflow_real_suffix(apply));
}

static void write_apply(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *apply = instruction_at(writer, value);
  g_autoptr(GString) x = g_string_new(NULL), k = g_string_new(NULL), call = g_string_new(NULL);
  for (guint i = 0; i < apply->n_inputs; i++) g_string_append_printf(x, "v%u[i], ", apply->inputs[i]);
  for (guint i = 0; i < apply->formula->n_constants; i++)
    g_string_append_printf(k, "task.constants[%u].%s, ", apply->constant + i, gpuflow_real_suffix(apply));
  g_autofree char *function = gpuflow_write_function(writer, apply);
  g_string_printf(call, "%s(x, k, ", function);
  if (apply->remembers)
    g_string_append_printf(call, "&s%u[i], (int)task.memos[%u].age)", apply->memo, apply->memo);
  else
    g_string_append(call, "nullptr, 0)");

  gpuflow_write_line(writer, "auto v%u = v%u;", value, apply->inputs[0]);
  if (apply->optional)
    gpuflow_write_line(writer, "%sif (!task.constants[%u].integer) {", on_its_rows(apply),
                       gpuflow_instruction_skip_flag(apply));
  else
    gpuflow_write_line(writer, "%s{", on_its_rows(apply));
  gpuflow_write_line(writer, "const %s k[] = {%s0};", gpuflow_real_type(apply), k->str);
  gpuflow_write_line(writer, "EACH_LANE(%u) {", lanes_of(writer, apply));
  gpuflow_write_line(writer, "const %s x[] = {%s0};", gpuflow_real_type(apply), x->str);
  if (apply->rounds)
    gpuflow_write_line(writer, "v%u[i] = gpuflow_round_%s(%s, %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ");",
                       value, gpuflow_real_suffix(apply), call->str, (gint64)apply->low, (gint64)apply->high);
  else
    gpuflow_write_line(writer, "v%u[i] = %s;", value, call->str);
  gpuflow_write_line(writer, "}");
  gpuflow_write_line(writer, "}");
}

static void write_instructions(GpuflowWriter *writer, const GArray *values);

/* The body of a function that gives a gather's input for any tile. */
static void write_input_again(GpuflowWriter *writer, const GpuflowInstruction *gather) {
  g_autoptr(GArray) slice = gpuflow_instructions_slice(writer->pass->instructions, gather->inputs[0]);
  write_instructions(writer, slice);
  gpuflow_write_line(writer, "return v%u;", gather->inputs[0]);
}

static void write_window(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *window = instruction_at(writer, value);
  const char *type = gpuflow_real_type(window);
  g_autofree char *function = gpuflow_write_function(writer, window);
  gpuflow_write_line(writer, "Lanes<%s, %u> v%u = {};", type, lanes_of(writer, window), value);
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
  g_autofree char *history =
      before->remembers ? g_strdup_printf("&task.memos[%u]", before->memo) : g_strdup("nullptr");
  gpuflow_write_line(writer, "auto v%u = before(task, tile, v%u, %s, [](const Task &task, Tile tile) {",
                     value, before->inputs[0], history);
  write_input_again(writer, before);
  gpuflow_write_line(writer, "});");
}

static void write_instruction(GpuflowWriter *writer, GpuflowValue value, gboolean *is_loaded) {
  const GpuflowInstruction *instruction = instruction_at(writer, value);
  const char *type = gpuflow_real_type(instruction);
  guint lanes = lanes_of(writer, instruction), constant = instruction->constant;
  switch ((GpuflowOpcode)instruction->opcode) {
  case GPUFLOW_LOAD: write_load(writer, value, is_loaded); break;
  case GPUFLOW_STORE: write_store(writer, instruction); break;
  case GPUFLOW_APPLY: write_apply(writer, value); break;
  case GPUFLOW_BEFORE: write_before(writer, value); break;
  case GPUFLOW_WINDOW: write_window(writer, value); break;
  case GPUFLOW_TALLY:
    gpuflow_write_line(writer, "tally<%s, %u, %u, %u>(task, tile, v%u, task.constants + %u);",
                       instruction->is_small ? "float" : "double", instruction->woven, instruction->x_shift,
                       instruction->y_shift, instruction->inputs[0], constant);
    break;
  case GPUFLOW_IS_FIRST:
    gpuflow_write_line(writer, "auto v%u = is_first<%s, %u>(task, tile);", value, type, lanes);
    break;
  case GPUFLOW_PICK:
    gpuflow_write_line(writer, "Lanes<%s, %u> v%u = {};", type, lanes, value);
    gpuflow_write_line(writer, "%sv%u = pick<%s, GpuflowType(%u), %u>(task.ports[%u], task, tile, %u);",
                       on_its_rows(instruction), value, type,
                       gpuflow_pass_port(writer->pass, instruction->port)->format.type, lanes,
                       instruction->port, instruction->x_shift);
    break;
  case GPUFLOW_COLUMN:
    gpuflow_write_line(writer, "auto v%u = columns_of<%s, %u>(task, tile, %u, task.constants[%u].integer);",
                       value, type, lanes, instruction->x_shift, constant);
    break;
  case GPUFLOW_ROW:
    gpuflow_write_line(writer, "auto v%u = spread<%s, %u>(gpuflow_task_y(&task, tile.row));", value, type,
                       lanes);
    break;
  case GPUFLOW_CAST:
    gpuflow_write_line(writer, "Lanes<%s, %u> v%u;", type, lanes, value);
    gpuflow_write_line(writer, "EACH_LANE(%u) v%u[i] = v%u[i];", lanes, value, instruction->inputs[0]);
    break;
  case GPUFLOW_CONSTANT:
    if (instruction->woven)
      gpuflow_write_line(
          writer,
          "auto v%u = by_channel<%s, %u>(task, tile, task.constants[%u].%s, task.constants[%u].integer);",
          value, type, lanes, constant, gpuflow_real_suffix(instruction), constant + 1);
    else
      gpuflow_write_line(writer, "auto v%u = spread<%s, %u>(task.constants[%u].%s);", value, type, lanes,
                         constant, gpuflow_real_suffix(instruction));
    break;
  }
}

static void write_instructions(GpuflowWriter *writer, const GArray *values) {
  g_autofree gboolean *is_loaded = g_new0(gboolean, writer->pass->ports->len);
  for (guint i = 0; i < values->len;) {
    guint count = gpuflow_write_tape(writer, &g_array_index(values, GpuflowValue, i), values->len - i);
    if (!count) write_instruction(writer, g_array_index(values, GpuflowValue, i), is_loaded);
    i += MAX(count, 1);
  }
}

static void write_states(GpuflowWriter *writer, gboolean is_end) {
  for (guint i = 0; i < writer->pass->memos->len; i++) {
    const GpuflowInstruction *user =
        instruction_at(writer, g_array_index(writer->pass->memos, GpuflowPassMemo, i).value);
    if (user->opcode != GPUFLOW_APPLY) continue;
    g_autofree char *place = g_strdup_printf("first.memos[%u], tile.row >> %u, tile.column >> %u", i,
                                             user->y_shift, user->x_shift);
    guint size = gpuflow_type_size(user->memo_type);
    if (is_end)
      gpuflow_write_line(writer, "%sremember<GpuflowType(%u), %u>(%s, (first.columns + %u) >> %u, s%u);",
                         on_its_rows(user), user->memo_type, size, place, user->x_shift, user->x_shift, i);
    else
      gpuflow_write_line(writer, "auto s%u = recall<%s, GpuflowType(%u), %u, %u>(%s);", i,
                         gpuflow_real_type(user), user->memo_type, size, lanes_of(writer, user), place);
  }
}

void gpuflow_write_kernel(GpuflowWriter *writer, guint index) {
  const GpuflowPass *pass = writer->pass;
  gpuflow_write_line(writer, "\nnamespace pass%u_scope {", index);
  gpuflow_write_line(writer, "struct Task : GpuflowTask {");
  if (pass->ports->len) gpuflow_write_line(writer, "GpuflowPort ports[%u];", pass->ports->len);
  if (pass->memos->len) gpuflow_write_line(writer, "GpuflowMemo memos[%u];", pass->memos->len);
  if (pass->n_constants) gpuflow_write_line(writer, "GpuflowConstant constants[%u];", pass->n_constants);
  gpuflow_write_line(writer, "};");
  gpuflow_write_line(writer, "static_assert(sizeof(Task) == %" G_GSIZE_FORMAT ");", pass->task_size);
  gpuflow_write_line(writer, "extern \"C\" __global__ void __launch_bounds__(%d)", GPUFLOW_BLOCK_THREADS);
  gpuflow_write_line(
      writer, "pass%u(const Task *__restrict__ tasks, uint32_t *flag, uint32_t *blocks_done) {", index);
  gpuflow_write_line(writer, "const Task &first = fetch(tasks);");
  gpuflow_write_line(writer, "each_tile<%u>(first, tasks, [&](Tile tile) {", writer->lanes);
  write_states(writer, FALSE);
  if (pass->keeps_places)
    gpuflow_write_line(writer, "each_buffer(first, tile, [&](const Task &task) {");
  else
    gpuflow_write_line(writer, "const Task &task = first;");
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(GpuflowValue));
  for (GpuflowValue i = 0; i < pass->instructions->len; i++) g_array_append_val(all, i);
  write_instructions(writer, all);
  if (pass->keeps_places) gpuflow_write_line(writer, "});");
  write_states(writer, TRUE);
  gpuflow_write_line(writer, "});");
  gpuflow_write_line(writer, "announce(flag, blocks_done);");
  gpuflow_write_line(writer, "}");
  gpuflow_write_line(writer, "}");
}
