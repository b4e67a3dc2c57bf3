#include "cuda/source.h"

#include <gpuflow/toolchain.h>

#include "cuda/writer.h"

#define EACH_HEADER(X)                                      \
  X(gpuflow_types_h, "kernels/types.h")                     \
  X(gpuflow_samples_h, "kernels/samples.h")                 \
  X(gpuflow_table_h, "kernels/table.h")                     \
  X(gpuflow_real_h, "kernels/real.h")                       \
  X(gpuflow_real_functions_h, "kernels/real-functions.h")   \
  X(gpuflow_both_precisions_h, "kernels/both-precisions.h") \
  X(gpuflow_buffer_cuh, "kernels/skeleton/buffer.cuh")      \
  X(gpuflow_tile_cuh, "kernels/skeleton/tile.cuh")          \
  X(gpuflow_pass_cuh, "kernels/skeleton/pass.cuh")          \
  X(gpuflow_routine_h, "kernels/routine.h")                 \
  X(gpuflow_phase_cuh, "kernels/skeleton/phase.cuh")        \
  X(gpuflow_resize_h, "kernels/resize.h")                   \
  X(gpuflow_resize_cuh, "kernels/skeleton/resize.cuh")      \
  X(gpuflow_mark_h, "kernels/mark.h")                       \
  X(gpuflow_mark_cuh, "kernels/skeleton/mark.cuh")          \
  X(gpuflow_signal_h, "kernels/signal.h")                   \
  X(gpuflow_tally_h, "kernels/tally.h")                     \
  X(gpuflow_tally_cuh, "kernels/skeleton/tally.cuh") X(gpuflow_window_cuh, "kernels/skeleton/window.cuh")

/* The parts of routines that have several files. */
#define EACH_PART(X)                                                       \
  X(gpuflow_background_cells_h, "kernels/routines/background-cells.h")     \
  X(gpuflow_background_compare_h, "kernels/routines/background-compare.h") \
  X(gpuflow_background_ghosts_h, "kernels/routines/background-ghosts.h")   \
  X(gpuflow_background_learn_h, "kernels/routines/background-learn.h")     \
  X(gpuflow_background_light_h, "kernels/routines/background-light.h")     \
  X(gpuflow_background_mask_h, "kernels/routines/background-mask.h")       \
  X(gpuflow_background_score_h, "kernels/routines/background-score.h")     \
  X(gpuflow_background_smooth_h, "kernels/routines/background-smooth.h")   \
  X(gpuflow_background_state_h, "kernels/routines/background-state.h")     \
  X(gpuflow_background_survey_h, "kernels/routines/background-survey.h")

#define EMBED(name, path) GPUFLOW_EMBED(name, path);
#define SOURCE(name, path) {path, name},
EACH_HEADER(EMBED)
EACH_PART(EMBED)

/* So that the build knows to embed them again when they change. */
#include "kernels/mark.h"
#include "kernels/real.h"
#include "kernels/routines/background.h"
#include "kernels/samples.h"
#include "kernels/signal.h"
#include "kernels/skeleton/buffer.cuh"
#include "kernels/skeleton/mark.cuh"
#include "kernels/skeleton/pass.cuh"
#include "kernels/skeleton/phase.cuh"
#include "kernels/skeleton/resize.cuh"
#include "kernels/skeleton/tally.cuh"
#include "kernels/skeleton/tile.cuh"
#include "kernels/skeleton/window.cuh"
#include "kernels/tally.h"

static void clear_source(gpointer data) {
  GpuflowSource *source = data;
  g_free((char *)source->name);
  g_free((char *)source->text);
}

static void add_source(GArray *sources, const char *name, const char *text) {
  GpuflowSource source = {g_strdup(name), g_strdup(text)};
  g_array_append_val(sources, source);
}

static GArray *new_sources(const char *name, const char *text) {
  static const GpuflowSource headers[] = {EACH_HEADER(SOURCE) EACH_PART(SOURCE)};
  GArray *sources = g_array_new(FALSE, FALSE, sizeof(GpuflowSource));
  g_array_set_clear_func(sources, clear_source);
  add_source(sources, name, text);
  for (guint i = 0; i < G_N_ELEMENTS(headers); i++) add_source(sources, headers[i].name, headers[i].text);
  return sources;
}

static void add_files(GArray *sources, const GPtrArray *texts) {
  for (guint i = 0; i < texts->len; i++) {
    g_autofree char *name = g_strdup_printf("file%u.h", i);
    add_source(sources, name, texts->pdata[i]);
  }
}

GArray *gpuflow_plan_write_source(const GpuflowPlan *plan) {
  g_autoptr(GString)
      kernels = g_string_new(NULL),
      code = g_string_new(
          "#include \"kernels/skeleton/mark.cuh\"\n#include \"kernels/skeleton/resize.cuh\"\n"
          "#include \"kernels/skeleton/tally.cuh\"\n#include \"kernels/skeleton/window.cuh\"\n");
  g_autoptr(GPtrArray) files = g_ptr_array_new();
  for (guint i = 0; i < plan->passes->len; i++) {
    const GpuflowPass *pass = gpuflow_plan_pass(plan, i);
    if (!pass->source && !pass->phases)
      gpuflow_write_kernel(&(GpuflowWriter){kernels, files, pass, gpuflow_pass_lanes(pass), 0}, i);
  }
  for (guint i = 0; i < files->len; i++)
    g_string_append_printf(code,
                           "\nnamespace file%u {\n#define GPUFLOW_ARITHMETIC \"file%u.h\"\n"
                           "#include \"kernels/both-precisions.h\"\n#undef GPUFLOW_ARITHMETIC\n}\n",
                           i, i);

  GArray *sources = new_sources("plan.cu", g_string_append(code, kernels->str)->str);
  add_files(sources, files);
  return sources;
}

GArray *gpuflow_routine_sources(const GpuflowPass *pass, guint first, guint end) {
  g_autoptr(GString) code = g_string_new("#include \"kernels/skeleton/phase.cuh\"\n");
  g_autoptr(GPtrArray) files = g_ptr_array_new();
  for (guint i = first; i < end; i++) {
    const GpuflowPhase *phase = gpuflow_pass_phase(pass, i);
    guint file = files->len;
    if (!phase->source) continue;
    if (!g_ptr_array_find(files, phase->source, &file)) {
      g_ptr_array_add(files, (gpointer)phase->source);
      g_string_append_printf(code, "\nnamespace file%u {\n#include \"file%u.h\"\n}\n", file, file);
    }
    g_string_append_printf(code,
                           "\nextern \"C\" __global__ void __launch_bounds__(%d) phase%u(const uint8_t "
                           "*__restrict__ tasks, uint64_t round, uint8_t *to_write) {\n"
                           "  each_place<file%u::%s, %d>(tasks, to_write, %" G_GSIZE_FORMAT
                           ", %u, round);\n}\n",
                           GPUFLOW_BLOCK_THREADS, i, file, phase->name, phase->is_spread, pass->task_size, i);
  }
  GArray *sources = new_sources("plan.cu", code->str);
  add_files(sources, files);
  return sources;
}

GArray *gpuflow_user_kernel_sources(const char *source, const char *function) {
  g_autofree char *text = g_strdup_printf(
      "#include \"kernels/skeleton/buffer.cuh\"\n#include \"kernel.cu\"\n"
      "static_assert(gpuflow_is_kernel<decltype(%s)>, \"a kernel must take (const GpuflowBuffer "
      "*buffers)\");\n",
      function);
  GArray *sources = new_sources("main.cu", text);
  add_source(sources, "kernel.cu", source);
  return sources;
}
