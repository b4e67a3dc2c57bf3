/* Writes what surrounds a pass's instructions: its kernel, and the loops over tiles and buffers. */
#include "cuda/source.h"
#include "cuda/writer.h"

/* The bins that a block's histograms share. */
enum { SHARED_BINS = 8192 };

static guint count(const GpuflowPass *pass, GpuflowOpcode opcode) {
  guint n = 0;
  for (guint i = 0; i < pass->instructions->len; i++)
    n += gpuflow_instruction_at(pass->instructions, i)->opcode == opcode;
  return n;
}

gboolean gpuflow_pass_accumulates(const GpuflowPass *pass) {
  return count(pass, GPUFLOW_TALLY) && !pass->keeps_places;
}

guint gpuflow_pass_lanes(const GpuflowPass *pass) {
  guint radius = 0, least_bytes = 16;
  gboolean resizes = FALSE;
  for (guint i = 0; i < pass->instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, i);
    if (instruction->opcode == GPUFLOW_WINDOW ||
        (instruction->opcode == GPUFLOW_AROUND && instruction->radius == 1))
      least_bytes = 32;
    if (instruction->opcode == GPUFLOW_RESIZE)
      resizes |= instruction->axes[0].sampling != GPUFLOW_BLOCKS || instruction->axes[0].taps != 2;
    if (instruction->opcode == GPUFLOW_WINDOW) radius = MAX(radius, instruction->radius);
  }
  /* The fewest with which a thread moves 16 bytes of some plane, and whole words of each. A window's margins
   * are computed by two threads, so it takes 32 or 64 bytes to make them the lesser part. A resize, unless it
   * halves, reads single samples, which are the closer across a warp the fewer lanes there are. */
  for (guint lanes = count(pass, GPUFLOW_RESAMPLE) ? 8 : 4;; lanes *= 2) {
    gboolean is_wide = resizes, is_whole = TRUE;
    for (guint i = 0; i < pass->ports->len; i++) {
      if (gpuflow_pass_port(pass, i)->is_picked || gpuflow_pass_port(pass, i)->is_resized) continue;
      guint bytes = tile_bytes(gpuflow_pass_port(pass, i), lanes);
      is_wide |= bytes >= (lanes > 2 * radius ? least_bytes : 64);
      is_whole &= bytes % 4 == 0;
    }
    for (guint i = 0; i < pass->memos->len; i++) {
      const GpuflowInstruction *user =
          gpuflow_instruction_at(pass->instructions, g_array_index(pass->memos, GpuflowPassMemo, i).value);
      is_whole &= (lanes >> user->x_shift) * gpuflow_type_size(user->memo_type) % 4 == 0;
    }
    /* With woven channels, each lane's tally takes eight registers. */
    if (lanes == 16 ||
        ((is_wide || (lanes == 8 && gpuflow_instructions_tally_channels(pass->instructions))) && is_whole))
      return lanes;
  }
}

gboolean gpuflow_plan_streams(const GpuflowPlan *plan) {
  if (plan->passes->len != 1 || plan->has_routine || plan->has_user_kernel) return FALSE;
  const GpuflowPass *pass = gpuflow_plan_pass(plan, 0);
  const guint lanes = gpuflow_pass_lanes(pass);
  for (guint i = 0; i < pass->instructions->len; i++)
    if (gpuflow_instruction_gathers(gpuflow_instruction_at(pass->instructions, i))) return FALSE;
  for (guint i = 0; i < pass->ports->len; i++) {
    const GpuflowPassPort *port = gpuflow_pass_port(pass, i);
    if (port->is_picked || port->is_resized || 16 % tile_bytes(port, lanes)) return FALSE;
  }
  return TRUE;
}

static void write_states(GpuflowWriter *writer, gboolean is_end) {
  for (guint i = 0; i < writer->pass->memos->len; i++) {
    const GpuflowInstruction *user =
        instruction_at(writer, g_array_index(writer->pass->memos, GpuflowPassMemo, i).value);
    if (user->opcode != GPUFLOW_APPLY && (is_end || user->opcode != GPUFLOW_TABLE)) continue;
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

/* Writes a line for each tally, with its value's number. */
static void write_for_tallies(GpuflowWriter *writer, const char *call) {
  for (GpuflowValue i = 0; i < writer->pass->instructions->len; i++)
    if (instruction_at(writer, i)->opcode == GPUFLOW_TALLY) gpuflow_write_line(writer, "t%u.%s;", i, call);
}

void gpuflow_write_tally(GpuflowWriter *writer, GpuflowValue value, gboolean is_kept) {
  const GpuflowInstruction *tally = instruction_at(writer, value);
  const guint room = is_kept ? SHARED_BINS / count(writer->pass, GPUFLOW_TALLY) : 0;
  g_autofree char *bins = room ? g_strdup_printf("bins%u", value) : g_strdup("nullptr");
  if (room) gpuflow_write_line(writer, "__shared__ uint32_t %s[%u];", bins, room);
  gpuflow_write_line(writer, "Tally<%s, %s, %u, %u, %u, %u, %u> t%u(task, task.constants + %u, %s);",
                     gpuflow_real_type(tally), tally->is_small ? "float" : "double", tally->woven,
                     tally->x_shift, tally->y_shift, lanes_of(writer, tally), room, value, tally->constant,
                     bins);
}

static void write_body(GpuflowWriter *writer) {
  const GpuflowPass *pass = writer->pass;
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(GpuflowValue));
  for (GpuflowValue i = 0; i < pass->instructions->len; i++) g_array_append_val(all, i);
  /* A warp's threads must all be in one tally. */
  const char *forks = count(pass, GPUFLOW_TALLY) && pass->keeps_places               ? NULL
                      : count(pass, GPUFLOW_RESIZE) || count(pass, GPUFLOW_RESAMPLE) ? "either_way"
                      : count(pass, GPUFLOW_ROW_PARITY)                              ? "either_row"
                                                                                     : NULL;
  if (forks) gpuflow_write_line(writer, "%s<%u>(task, tile, [&](Tile tile) {", forks, writer->lanes);
  gpuflow_write_instructions(writer, all);
  if (forks) gpuflow_write_line(writer, "});");
}

static void write_accumulating_loop(GpuflowWriter *writer) {
  gpuflow_write_line(writer, "const Task &task = first;");
  for (GpuflowValue i = 0; i < writer->pass->instructions->len; i++)
    if (instruction_at(writer, i)->opcode == GPUFLOW_TALLY) gpuflow_write_tally(writer, i, TRUE);
  gpuflow_write_line(writer, "each_tile_by_channel<%u, %u>(task, tasks, [&](Tile tile, uint32_t channel) {",
                     writer->lanes, gpuflow_instructions_tally_channels(writer->pass->instructions));
  write_body(writer);
  gpuflow_write_line(writer, "}, [&](Tile tile, uint32_t channel) {");
  write_for_tallies(writer, "flush(to_report(tile, shift), channel)");
  gpuflow_write_line(writer, "});");
  write_for_tallies(writer, "finish(Tile{0, 0, (const char *)tasks + shift})");
}

static void write_loop(GpuflowWriter *writer) {
  const gboolean keeps_places = writer->pass->keeps_places;
  gpuflow_write_line(writer, "each_tile<%u>(first, tasks, [&](Tile tile) {", writer->lanes);
  write_states(writer, FALSE);
  gpuflow_write_line(writer, keeps_places ? "each_buffer(first, tile, [&](const Task &task) {"
                                          : "const Task &task = first;");
  write_body(writer);
  if (keeps_places) gpuflow_write_line(writer, "});");
  write_states(writer, TRUE);
  gpuflow_write_line(writer, "});");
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
  gpuflow_write_line(writer,
                     "pass%u(const Task *__restrict__ tasks, uint32_t *flag, GpuflowEnding *ending, int64_t "
                     "shift, uint64_t n_words) {",
                     index);
  gpuflow_write_line(writer, "const Task &first = fetch(tasks);");
  (gpuflow_pass_accumulates(pass) ? write_accumulating_loop : write_loop)(writer);
  gpuflow_write_line(writer, "announce(flag, ending, shift, n_words);");
  gpuflow_write_line(writer, "}");
  gpuflow_write_line(writer, "}");
}
