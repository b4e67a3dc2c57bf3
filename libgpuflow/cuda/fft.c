#include "cuda/fft.h"

#include <cufft.h>

#include "device/handles.h"
#include "device/library.h"
#include "kernels/signal.h"

/* A plan is for one number of transforms, and takes milliseconds to make. So those numbers are powers of two,
 * which add up to any other. */
enum { MOST_SAMPLES = 1 << 22, MOST_PLANS = 128 };

#define CUFFT_FUNCTIONS(X) X(cufftPlanMany) X(cufftSetStream) X(cufftExecR2C) X(cufftExecC2C) X(cufftDestroy)

static struct {
  CUFFT_FUNCTIONS(GPUFLOW_FUNCTION_FIELD)
} cufft;

struct GpuflowFfts {
  GpuflowDevice *device;
  GHashTable *plans; /* cufftHandle, by size, kind and count */
};

/* Returns the error, or NULL. */
static gpointer open_once(gpointer unused) {
  static const char *const names[] = {CUFFT_FUNCTIONS(GPUFLOW_FUNCTION_NAME) NULL};
  GError *error = NULL;
  gpuflow_library_open_in_toolkit("libcufft.so." G_STRINGIFY(CUFFT_VER_MAJOR), NULL, names, &cufft,
                                  "cuFFT, which a spectrum needs on a GPU,", &error);
  return error;
}

gboolean gpuflow_fft_open(GError **error) {
  static GOnce once = G_ONCE_INIT;
  const GError *failure = g_once(&once, open_once, NULL);
  if (failure) g_propagate_error(error, g_error_copy(failure));
  return !failure;
}

static gboolean check(cufftResult result, const char *call, GError **error) {
  if (result == CUFFT_ALLOC_FAILED)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY, "Out of memory: %s could not allocate", call);
  else if (result != CUFFT_SUCCESS)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_CUDA, "%s failed with cufftResult %d%s", call, result,
                result > CUFFT_NOT_SUPPORTED
                    ? ": a library that cuFFT needs, such as nvJitLink, is missing or at fault"
                    : "");
  return result == CUFFT_SUCCESS;
}

#define CUFFT(error, function, ...) check(cufft.function(__VA_ARGS__), #function, error)

static void destroy_plan(gpointer plan) { cufft.cufftDestroy(GPOINTER_TO_INT(plan)); }

GpuflowFfts *gpuflow_ffts_new(GpuflowDevice *device) {
  return g_memdup2(&(GpuflowFfts){device, g_hash_table_new_full(NULL, NULL, NULL, destroy_plan)},
                   sizeof(GpuflowFfts));
}

void gpuflow_ffts_free(GpuflowFfts *ffts) {
  g_auto(GpuflowScope) scope = gpuflow_device_enter(ffts->device, NULL);
  g_hash_table_unref(ffts->plans);
  g_free(ffts);
}

static gboolean find_plan(GpuflowFfts *ffts, GpuflowStream *stream, int size, gboolean is_complex,
                          guint log_count, cufftHandle *plan, GError **error) {
  gpointer key = GSIZE_TO_POINTER((gsize)size << 8 | log_count << 1 | is_complex), known;
  if (g_hash_table_lookup_extended(ffts->plans, key, NULL, &known)) {
    *plan = GPOINTER_TO_INT(known);
    return TRUE;
  }
  if (g_hash_table_size(ffts->plans) == MOST_PLANS) {
    if (!gpuflow_stream_wait(stream, error)) return FALSE;
    g_hash_table_remove_all(ffts->plans);
  }
  int floats = (int)gpuflow_fft_pitch(size, is_complex), pairs = floats / 2,
      input = is_complex ? pairs : floats;
  if (!CUFFT(error, cufftPlanMany, plan, 1, &size, &input, 1, input, &pairs, 1, pairs,
             is_complex ? CUFFT_C2C : CUFFT_R2C, 1 << log_count))
    return FALSE;
  if (CUFFT(error, cufftSetStream, *plan, gpuflow_stream_get_handle(stream)))
    return g_hash_table_insert(ffts->plans, key, GINT_TO_POINTER(*plan));
  cufft.cufftDestroy(*plan);
  return FALSE;
}

gboolean gpuflow_ffts_run(GpuflowFfts *ffts, GpuflowStream *stream, GpuflowPool *pool, float *rows,
                          guint size, gboolean is_complex, guint64 count, GError **error) {
  g_auto(GpuflowScope) scope = gpuflow_device_enter(ffts->device, error);
  if (!scope) return FALSE;
  while (count) {
    const guint log_count = g_bit_storage(MIN(count, MAX(MOST_SAMPLES / size, 1))) - 1;
    cufftComplex *pairs = (cufftComplex *)rows;
    cufftHandle plan;
    if (!find_plan(ffts, stream, (int)size, is_complex, log_count, &plan, NULL)) {
      gpuflow_pool_trim(pool, 0); /* cuFFT may have lacked the memory that lies idle there */
      if (!find_plan(ffts, stream, (int)size, is_complex, log_count, &plan, error)) return FALSE;
    }
    if (!(is_complex ? CUFFT(error, cufftExecC2C, plan, pairs, pairs, CUFFT_FORWARD)
                     : CUFFT(error, cufftExecR2C, plan, rows, pairs)))
      return FALSE;
    rows += gpuflow_fft_pitch((int)size, is_complex) << log_count;
    count -= 1U << log_count;
  }
  return TRUE;
}
