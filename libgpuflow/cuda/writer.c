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

static void write_load(GpuflowWriter *writer, GpuflowValue value, gboolean *is_loaded) {
  const GpuflowInstruction *load = instruction_at(writer, value);
  const GpuflowPassPort *port = gpuflow_pass_port(writer->pass, load->port);
  const GpuflowComponent *component = &port->format.components[load->component];
  const GpuflowComponent *first = gpuflow_port_component(port, 0);
  guint bytes = tile_bytes(port, writer->lanes), p = load->port;
  if (!is_loaded[p]) {
    gpuflow_write_line(writer, "Words<%u> p%u = {};", bytes, p);
    gpuflow_write_line(
        writer, "%sp%u = load<%u>(task.ports[%u], tile.row >> %u, (tile.column >> %u) * %u, tile.fit);",
        on_its_rows(load), p, bytes, p, load->y_shift, first->x_shift, first->step);
    if (gpuflow_instructions_tally_channels(writer->pass->instructions))
      gpuflow_write_line(
          writer, "if (tile.ahead) prefetch(task.ports[%u], tile.row, (tile.column + tile.ahead) * %u);", p,
          first->step);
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
  g_autofree char *rest =
      g_strdup_printf("(tile.column >> %u) * %u, words, tile.fit", first->x_shift, first->step);
  const gboolean has_spare_row = port->format.interlaced && store->y_shift;
  gpuflow_write_line(writer, "store(task.ports[%u], tile.row >> %u, %u && tile.row + %u >= task.rows, %s);",
                     store->port, store->y_shift, !has_spare_row, 1U << store->y_shift, rest);
  if (has_spare_row)
    gpuflow_write_line(writer,
                       "if (gpuflow_task_repeats_row(&task, &task.ports[%u], tile.row / 2)) "
                       "store(task.ports[%u], (task.rows + 1) / 2, false, %s);",
                       store->port, store->port, rest);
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

static void write_kept(GpuflowWriter *writer, GpuflowValue value) {
  const GpuflowInstruction *kept = instruction_at(writer, value);
  if (kept->opcode == GPUFLOW_TABLE) {
    gpuflow_write_line(writer, "auto v%u = s%u;", value, kept->memo);
  } else if (kept->opcode == GPUFLOW_PATCH) {
    gpuflow_write_line(writer, "auto v%u = patch(v%u, v%u, v%u, task.ports[%u]);", value, kept->inputs[0],
                       kept->inputs[1], kept->inputs[2], kept->port);
  } else if (kept->opcode == GPUFLOW_FIGURE) {
    gpuflow_write_line(writer,
                       "auto v%u = spread<float, %u>(__ldg((const float *)task.ports[%u].data + %u));", value,
                       writer->lanes, kept->port, kept->component);
  } else if (kept->sums) {
    gpuflow_write_line(
        writer,
        "auto v%u = last_round<GpuflowType(%u), %u>(task.memos[%u], task.rows, tile.row, tile.column, v%u);",
        value, kept->memo_type, gpuflow_type_size(kept->memo_type), kept->memo, kept->inputs[0]);
  } else {
    gpuflow_write_line(writer, "auto v%u = v%u;", value, kept->inputs[0]);
    gpuflow_write_line(
        writer,
        "%sv%u = exchange<GpuflowType(%u), %u>(task.memos[%u], tile.row >> %u, tile.column >> %u, v%u);",
        on_its_rows(kept), value, kept->memo_type, gpuflow_type_size(kept->memo_type), kept->memo,
        kept->y_shift, kept->x_shift, kept->inputs[0]);
  }
}

static void write_instruction(GpuflowWriter *writer, GpuflowValue value, gboolean *is_loaded) {
  const GpuflowInstruction *instruction = instruction_at(writer, value);
  const char *type = gpuflow_real_type(instruction);
  guint lanes = lanes_of(writer, instruction), constant = instruction->constant;
  switch ((GpuflowOpcode)instruction->opcode) {
  case GPUFLOW_LOAD: write_load(writer, value, is_loaded); break;
  case GPUFLOW_STORE: write_store(writer, instruction); break;
  case GPUFLOW_APPLY: write_apply(writer, value); break;
  case GPUFLOW_TABLE:
  case GPUFLOW_EARLIER:
  case GPUFLOW_PATCH:
  case GPUFLOW_FIGURE: write_kept(writer, value); break;
  case GPUFLOW_COLUMN_PARITY:
    gpuflow_write_line(writer, "auto v%u = by_turns<%s, %u>(%u);", value, type, lanes,
                       instruction->component);
    break;
  case GPUFLOW_ROW_PARITY:
    gpuflow_write_line(writer, "auto v%u = spread<%s, %u>((tile.row + %u) %% 2 ? 1 : 0);", value, type, lanes,
                       instruction->component);
    break;
  case GPUFLOW_TALLY:
    if (writer->pass->keeps_places) gpuflow_write_tally(writer, value, FALSE);
    gpuflow_write_line(writer,
                       writer->pass->keeps_places ? "t%u.add_now(to_report(tile, shift), v%u);"
                                                  : "t%u.add(to_report(tile, shift), channel, v%u);",
                       value, instruction->inputs[0]);
    break;
  case GPUFLOW_MARK:
    gpuflow_write_line(writer, "mark(task, to_report(tile, shift), v%u, task.constants + %u);",
                       instruction->inputs[0], constant);
    break;
  case GPUFLOW_IS_FIRST:
    gpuflow_write_line(writer, "auto v%u = is_first<%s, %u>(task, tile);", value, type, lanes);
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
  default: gpuflow_write_gather(writer, value); break;
  }
}

void gpuflow_write_instructions(GpuflowWriter *writer, const GArray *values) {
  g_autofree gboolean *is_loaded = g_new0(gboolean, writer->pass->ports->len);
  for (guint i = 0; i < values->len;) {
    guint count = gpuflow_write_tape(writer, &g_array_index(values, GpuflowValue, i), values->len - i);
    if (!count) write_instruction(writer, g_array_index(values, GpuflowValue, i), is_loaded);
    i += MAX(count, 1);
  }
}
