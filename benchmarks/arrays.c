/* Steps from C, in place, on the device that GPUFLOW_DEVICE names: the time of a call, and the bytes that it
 * reads and writes in a second. */
#include <gpuflow/gpuflow.h>

typedef struct {
  const char *name;
  GpuflowType type;
  gboolean has_operand;
  struct {
    const char *operation, *parameter, *text;
    double number;
  } steps[4];
} Case;

static const Case cases[] = {
    {"float32 times float32", GPUFLOW_F32, TRUE, {{"multiply"}}},
    {"uint32 times uint32", GPUFLOW_U32, TRUE, {{"multiply"}}},
    {"float32 adjacent changes", GPUFLOW_F32, FALSE, {{"changedetect"}}},
    {"float32, four steps",
     GPUFLOW_F32,
     FALSE,
     {{"multiply", "factor", NULL, 0.5}, {"add", "value", NULL, 3}, {"abs"}, {"subtract", "value", NULL, 1}}},
    {"float32, one expression", GPUFLOW_F32, FALSE, {{"expr", "expression", "abs(x * 0.5 + 3) - 1"}}},
    {"int8, four steps",
     GPUFLOW_S8,
     FALSE,
     {{"multiply", "factor", NULL, 0.5}, {"add", "value", NULL, 3}, {"abs"}, {"subtract", "value", NULL, 1}}},
    {"int8, one expression", GPUFLOW_S8, FALSE, {{"expr", "expression", "abs(x * 0.5 + 3) - 1"}}},
};

/* The best time of a call, in seconds; or a negative number. */
static double measure(const Case *work, GpuflowChain *chain, const GpuflowView *x, const GpuflowView *y,
                      gsize size, GError **error) {
  g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func((GDestroyNotify)gpuflow_step_free);
  for (guint i = 0; i < G_N_ELEMENTS(work->steps) && work->steps[i].operation; i++) {
    GpuflowStep *step = gpuflow_step_new(gpuflow_operation_find(work->steps[i].operation));
    g_ptr_array_add(steps, step);
    if (work->steps[i].text)
      gpuflow_step_set_text(step, work->steps[i].parameter, work->steps[i].text, NULL);
    else if (work->steps[i].parameter)
      gpuflow_step_set(step, work->steps[i].parameter, &work->steps[i].number, 1, NULL);
  }
  guint64 length = size / gpuflow_type_size(work->type);
  g_autoptr(GpuflowArray) operand =
      work->has_operand ? gpuflow_array_wrap_vector(chain, work->type, length, y->place, y->data[0], NULL)
                        : NULL;
  double best = G_MAXDOUBLE;
  for (guint round = 0, calls = size < 1 << 20 ? 200 : size < 1 << 26 ? 20 : 2; round < 5; round++) {
    gint64 start = g_get_monotonic_time();
    for (guint call = 0; call < calls; call++) {
      GpuflowArray *array = gpuflow_array_wrap_vector(chain, work->type, length, x->place, x->data[0], error);
      for (guint i = 0; i < steps->len; i++)
        array = gpuflow_step_record(steps->pdata[i], array, operand, error);
      if (!gpuflow_array_write(array, x, error)) return -1;
    }
    double seconds = (double)(g_get_monotonic_time() - start) / 1e6 / calls;
    best = MIN(best, seconds);
  }
  return best;
}

static gboolean run(GpuflowChain *chain, GError **error) {
  static const gsize sizes[] = {4100, 4000004, 1000000004};
  const gsize most = sizes[G_N_ELEMENTS(sizes) - 1];
  g_autofree float *host = g_malloc(2 * most + 256);
  for (gsize i = 0; i < (2 * most + 256) / 4; i++) host[i] = 1 + (float)(i % 97) * 0x1p-20F;
  GpuflowView x = {GPUFLOW_PLACE_HOST, {(guint8 *)host}};
  g_autoptr(GpuflowMemory) memory = NULL;
  if (!g_str_equal(gpuflow_chain_get_device(chain), "cpu")) {
    GpuflowDevice *device =
        gpuflow_device_get(g_ascii_strtoull(gpuflow_chain_get_device(chain) + 5, NULL, 10), NULL);
    if (!(memory = gpuflow_memory_new_copy(device, GPUFLOW_PLACE_DEVICE, host, 2 * most + 256, error)))
      return FALSE;
    x = (GpuflowView){GPUFLOW_PLACE_DEVICE, {gpuflow_memory_get_data(memory)}};
  }
  GpuflowView y = {x.place, {x.data[0] + (most + 255) / 256 * 256}};
  g_print("%-26s %21s %21s %21s\n", gpuflow_chain_get_device(chain), "4 kB", "4 MB", "1 GB");
  for (const Case *work = cases; work < cases + G_N_ELEMENTS(cases); work++) {
    g_print("%-26s", work->name);
    for (guint i = 0; i < G_N_ELEMENTS(sizes); i++) {
      double seconds = measure(work, chain, &x, &y, sizes[i], error);
      if (seconds < 0) return FALSE;
      g_print(" %8.1f us %4.0f GB/s", seconds * 1e6,
              (double)sizes[i] * (2 + work->has_operand) / seconds / 1e9);
    }
    g_print("\n");
  }
  return TRUE;
}

int main(void) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, &error);
  if (!chain || !run(chain, &error)) g_printerr("%s\n", error->message);
  return error != NULL;
}
