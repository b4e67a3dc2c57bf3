/* The generated code only names instructions and links their values. All that they do is in kernels/. */
#include "cuda/source.h"

#include <gpuflow/toolchain.h>

#define EACH_HEADER(X)                                      \
  X(gpuflow_types_h, "kernels/types.h")                     \
  X(gpuflow_samples_h, "kernels/samples.h")                 \
  X(gpuflow_table_h, "kernels/table.h")                     \
  X(gpuflow_real_h, "kernels/real.h")                       \
  X(gpuflow_real_functions_h, "kernels/real-functions.h")   \
  X(gpuflow_both_precisions_h, "kernels/both-precisions.h") \
  X(gpuflow_tile_cuh, "kernels/skeleton/tile.cuh")          \
  X(gpuflow_pass_cuh, "kernels/skeleton/pass.cuh")

#define EMBED(name, path) GPUFLOW_EMBED(name, path);
#define SOURCE(name, path) {path, name},
EACH_HEADER(EMBED)

/* So that the build knows to embed them again when they change. */
#include "kernels/real.h"
#include "kernels/samples.h"
#include "kernels/skeleton/pass.cuh"
#include "kernels/skeleton/tile.cuh"

typedef struct {
  GString *code;
  GPtrArray *files; /* the texts of the formulas in use */
  const GpuflowPass *pass;
  guint lanes;
  int depth;
} Writer;

G_GNUC_PRINTF(2, 3) static void line(Writer *writer, const char *format, ...) {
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
  /* The fewest with which a thread moves 16 bytes of some plane, and whole words of each. */
  for (guint lanes = 4;; lanes *= 2) {
    gboolean is_wide = FALSE, is_whole = TRUE;
    for (guint i = 0; i < pass->ports->len; i++) {
      guint bytes = tile_bytes(gpuflow_pass_port(pass, i), lanes);
      is_wide |= bytes >= 16;
      is_whole &= bytes % 4 == 0;
    }
    if (lanes == 16 || (is_wide && is_whole)) return lanes;
  }
}

static const GpuflowInstruction *instruction_at(const Writer *writer, GpuflowValue value) {
  return gpuflow_instruction_at(writer->pass->instructions, value);
}

static const char *real(const GpuflowInstruction *instruction) {
  return instruction->wide ? "double" : "float";
}

static const char *suffix(const GpuflowInstruction *instruction) { return instruction->wide ? "f64" : "f32"; }

static guint lanes_of(const Writer *writer, const GpuflowInstruction *instruction) {
  return writer->lanes >> instruction->x_shift;
}

/* A vertically subsampled value exists on the even rows only. */
static const char *on_its_rows(const GpuflowInstruction *instruction) {
  return instruction->y_shift ? "if (tile.row % 2 == 0) " : "";
}

static void write_load(Writer *writer, GpuflowValue value, gboolean *is_loaded) {
  const GpuflowInstruction *load = instruction_at(writer, value);
  const GpuflowPassPort *port = gpuflow_pass_port(writer->pass, load->port);
  const GpuflowComponent *component = &port->format.components[load->component];
  const GpuflowComponent *first = gpuflow_port_component(port, 0);
  guint bytes = tile_bytes(port, writer->lanes), p = load->port;
  if (!is_loaded[p]) {
    line(writer, "Words<%u> p%u = {};", bytes, p);
    line(writer, "%sp%u = load<%u>(task.ports[%u], tile.row >> %u, (tile.column >> %u) * %u);",
         on_its_rows(load), p, bytes, p, load->y_shift, first->x_shift, first->step);
  }
  is_loaded[p] = TRUE;
  line(writer, "auto v%u = unpack<%s, GpuflowType(%u), %u, %u>(p%u);", value, real(load), port->format.type,
       component->offset, component->step, p);
}

static void write_store(Writer *writer, const GpuflowInstruction *store) {
  const GpuflowPassPort *port = gpuflow_pass_port(writer->pass, store->port);
  const GpuflowComponent *first = gpuflow_port_component(port, 0);
  gboolean is_packed_422 = store->n_inputs > first->step / gpuflow_type_size(port->format.type);
  line(writer, "%s{", on_its_rows(store));
  line(writer, "Words<%u> words = {};", tile_bytes(port, writer->lanes));
  for (guint i = 0; i < store->n_inputs; i++) {
    const GpuflowComponent *component = gpuflow_port_component(port, i);
    g_autofree char *values =
        g_strdup_printf(is_packed_422 && i == 0 ? "zero_past_end(v%u, task, tile)" : "v%u", store->inputs[i]);
    line(writer, "pack<GpuflowType(%u), %u, %u, %s>(words, %s);", port->format.type, component->offset,
         component->step, real(store), values);
  }
  line(writer,
       "store(task.ports[%u], tile.row >> %u, tile.row + %u >= task.rows, (tile.column >> %u) * %u, words);",
       store->port, store->y_shift, 1U << store->y_shift, first->x_shift, first->step);
  line(writer, "}");
}

static guint file_of(Writer *writer, const GpuflowFormula *formula) {
  guint index;
  if (g_ptr_array_find(writer->files, formula->source, &index)) return index;
  g_ptr_array_add(writer->files, (gpointer)formula->source);
  return writer->files->len - 1;
}

static void write_apply(Writer *writer, GpuflowValue value) {
  const GpuflowInstruction *apply = instruction_at(writer, value);
  g_autoptr(GString) x = g_string_new(NULL), k = g_string_new(NULL), call = g_string_new(NULL);
  for (guint i = 0; i < apply->n_inputs; i++) g_string_append_printf(x, "v%u[i], ", apply->inputs[i]);
  for (guint i = 0; i < apply->formula->n_constants; i++)
    g_string_append_printf(k, "task.constants[%u].%s, ", apply->constant + i, suffix(apply));
  g_string_printf(call, "file%u::%s_%s(x, k, ", file_of(writer, apply->formula), apply->formula->name,
                  suffix(apply));
  if (apply->remembers)
    g_string_append_printf(call, "&s%u[i], (int)task.memos[%u].age)", apply->memo, apply->memo);
  else
    g_string_append(call, "nullptr, 0)");

  line(writer, "auto v%u = v%u;", value, apply->inputs[0]);
  if (apply->optional)
    line(writer, "%sif (!task.constants[%u].integer) {", on_its_rows(apply),
         gpuflow_instruction_skip_flag(apply));
  else
    line(writer, "%s{", on_its_rows(apply));
  line(writer, "const %s k[] = {%s0};", real(apply), k->str);
  line(writer, "EACH_LANE(%u) {", lanes_of(writer, apply));
  line(writer, "const %s x[] = {%s0};", real(apply), x->str);
  if (apply->rounds)
    line(writer, "v%u[i] = gpuflow_round_%s(%s, %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ");", value,
         suffix(apply), call->str, (gint64)apply->low, (gint64)apply->high);
  else
    line(writer, "v%u[i] = %s;", value, call->str);
  line(writer, "}");
  line(writer, "}");
}

static void write_instructions(Writer *writer, const GArray *values);

static void write_before(Writer *writer, GpuflowValue value) {
  const GpuflowInstruction *before = instruction_at(writer, value);
  g_autoptr(GArray) slice = gpuflow_pass_slice(writer->pass, before->inputs[0]);
  g_autofree char *history =
      before->remembers ? g_strdup_printf("&task.memos[%u]", before->memo) : g_strdup("nullptr");
  line(writer, "auto v%u = before(task, tile, v%u, %s, [](const Task &task, Tile tile) {", value,
       before->inputs[0], history);
  write_instructions(writer, slice);
  line(writer, "return v%u;", before->inputs[0]);
  line(writer, "});");
}

static void write_instruction(Writer *writer, GpuflowValue value, gboolean *is_loaded) {
  const GpuflowInstruction *instruction = instruction_at(writer, value);
  const char *type = real(instruction);
  guint lanes = lanes_of(writer, instruction), constant = instruction->constant;
  switch ((GpuflowOpcode)instruction->opcode) {
  case GPUFLOW_LOAD: write_load(writer, value, is_loaded); break;
  case GPUFLOW_STORE: write_store(writer, instruction); break;
  case GPUFLOW_APPLY: write_apply(writer, value); break;
  case GPUFLOW_BEFORE: write_before(writer, value); break;
  case GPUFLOW_IS_FIRST: line(writer, "auto v%u = is_first<%s, %u>(task, tile);", value, type, lanes); break;
  case GPUFLOW_CAST:
    line(writer, "Lanes<%s, %u> v%u;", type, lanes, value);
    line(writer, "EACH_LANE(%u) v%u[i] = v%u[i];", lanes, value, instruction->inputs[0]);
    break;
  case GPUFLOW_CONSTANT:
    if (instruction->woven)
      line(writer,
           "auto v%u = by_channel<%s, %u>(task, tile, task.constants[%u].%s, task.constants[%u].integer);",
           value, type, lanes, constant, suffix(instruction), constant + 1);
    else
      line(writer, "auto v%u = spread<%s, %u>(task.constants[%u].%s);", value, type, lanes, constant,
           suffix(instruction));
    break;
  }
}

/* `values` is NULL for all of the pass's. */
static void write_instructions(Writer *writer, const GArray *values) {
  g_autofree gboolean *is_loaded = g_new0(gboolean, writer->pass->ports->len);
  for (guint i = 0; i < (values ? values : writer->pass->instructions)->len; i++)
    write_instruction(writer, values ? g_array_index(values, GpuflowValue, i) : i, is_loaded);
}

static void write_states(Writer *writer, gboolean is_end) {
  for (guint i = 0; i < writer->pass->memos->len; i++) {
    const GpuflowInstruction *user =
        instruction_at(writer, g_array_index(writer->pass->memos, GpuflowPassMemo, i).value);
    if (user->opcode != GPUFLOW_APPLY) continue;
    g_autofree char *place = g_strdup_printf("first.memos[%u], tile.row >> %u, tile.column >> %u", i,
                                             user->y_shift, user->x_shift);
    guint size = gpuflow_type_size(user->memo_type);
    if (is_end)
      line(writer, "%sremember<GpuflowType(%u), %u>(%s, (first.columns + %u) >> %u, s%u);", on_its_rows(user),
           user->memo_type, size, place, user->x_shift, user->x_shift, i);
    else
      line(writer, "auto s%u = recall<%s, GpuflowType(%u), %u, %u>(%s);", i, real(user), user->memo_type,
           size, lanes_of(writer, user), place);
  }
}

static void write_kernel(Writer *writer, guint index) {
  const GpuflowPass *pass = writer->pass;
  line(writer, "\nnamespace pass%u_scope {", index);
  line(writer, "struct Task : GpuflowTask {");
  if (pass->ports->len) line(writer, "GpuflowPort ports[%u];", pass->ports->len);
  if (pass->memos->len) line(writer, "GpuflowMemo memos[%u];", pass->memos->len);
  if (pass->n_constants) line(writer, "GpuflowConstant constants[%u];", pass->n_constants);
  line(writer, "};");
  line(writer, "static_assert(sizeof(Task) == %" G_GSIZE_FORMAT ");", pass->task_size);
  line(writer, "extern \"C\" __global__ void __launch_bounds__(%d)", GPUFLOW_BLOCK_THREADS);
  line(writer, "pass%u(const Task *__restrict__ tasks, uint32_t *flag, uint32_t *blocks_done) {", index);
  line(writer, "const Task &first = fetch(tasks);");
  line(writer, "each_tile<%u>(first, tasks, [&](Tile tile) {", writer->lanes);
  write_states(writer, FALSE);
  if (pass->keeps_places)
    line(writer, "each_buffer(first, tile, [&](const Task &task) {");
  else
    line(writer, "const Task &task = first;");
  write_instructions(writer, NULL);
  if (pass->keeps_places) line(writer, "});");
  write_states(writer, TRUE);
  line(writer, "});");
  line(writer, "announce(flag, blocks_done);");
  line(writer, "}");
  line(writer, "}");
}

static void clear_source(gpointer data) {
  GpuflowSource *source = data;
  g_free((char *)source->name);
  g_free((char *)source->text);
}

static void add_source(GArray *sources, const char *name, const char *text) {
  GpuflowSource source = {g_strdup(name), g_strdup(text)};
  g_array_append_val(sources, source);
}

GArray *gpuflow_plan_write_source(const GpuflowPlan *plan) {
  g_autoptr(GString) kernels = g_string_new(NULL),
                     code = g_string_new("#include \"kernels/skeleton/pass.cuh\"\n");
  g_autoptr(GPtrArray) files = g_ptr_array_new();
  for (guint i = 0; i < plan->passes->len; i++) {
    const GpuflowPass *pass = gpuflow_plan_pass(plan, i);
    write_kernel(&(Writer){kernels, files, pass, gpuflow_pass_lanes(pass), 0}, i);
  }
  for (guint i = 0; i < files->len; i++)
    g_string_append_printf(code,
                           "\nnamespace file%u {\n#define GPUFLOW_ARITHMETIC \"file%u.h\"\n"
                           "#include \"kernels/both-precisions.h\"\n#undef GPUFLOW_ARITHMETIC\n}\n",
                           i, i);

  GArray *sources = g_array_new(FALSE, FALSE, sizeof(GpuflowSource));
  g_array_set_clear_func(sources, clear_source);
  add_source(sources, "plan.cu", g_string_append(code, kernels->str)->str);
  for (guint i = 0; i < files->len; i++) {
    g_autofree char *name = g_strdup_printf("file%u.h", i);
    add_source(sources, name, files->pdata[i]);
  }
  static const GpuflowSource headers[] = {EACH_HEADER(SOURCE)};
  for (guint i = 0; i < G_N_ELEMENTS(headers); i++) add_source(sources, headers[i].name, headers[i].text);
  return sources;
}
