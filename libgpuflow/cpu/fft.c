#include "cpu/fft.h"

#include <kiss_fftr.h>
#include <string.h>

/* A thread keeps the last few that it has used. A set-up has working memory in it, so threads can't share
 * one. */
enum { KEPT = 8 };

typedef struct {
  int size;
  bool is_complex;
  gpointer setup;
  float *input;
} Transform;

static void free_transforms(gpointer data) {
  g_autofree Transform *transforms = data;
  for (guint i = 0; i < KEPT; i++) g_free(transforms[i].setup), g_free(transforms[i].input);
}

static gpointer set_up(int size, bool is_complex, gpointer memory, size_t *length) {
  return is_complex ? (gpointer)kiss_fft_alloc(size, FALSE, memory, length)
                    : (gpointer)kiss_fftr_alloc(size, FALSE, memory, length);
}

static const Transform *find_transform(int size, bool is_complex) {
  static GPrivate own = G_PRIVATE_INIT(free_transforms);
  Transform *transforms = g_private_get(&own);
  if (!transforms) g_private_set(&own, transforms = g_new0(Transform, KEPT));
  for (const Transform *known = transforms; known < transforms + KEPT; known++)
    if (known->size == size && known->is_complex == is_complex) return known;
  g_free(transforms[KEPT - 1].setup), g_free(transforms[KEPT - 1].input);
  memmove(transforms + 1, transforms, (KEPT - 1) * sizeof *transforms);
  size_t length = 0;
  set_up(size, is_complex, NULL, &length);
  *transforms =
      (Transform){size, is_complex, g_malloc(length), g_new(float, gpuflow_fft_pitch(size, is_complex))};
  set_up(size, is_complex, transforms->setup, &length);
  return transforms;
}

static void transform(const GpuflowWork *work, int y, int size, bool is_complex) {
  const Transform *kept = find_transform(size, is_complex);
  float *row = gpuflow_fft_row(work, y, size, is_complex);
  memcpy(kept->input, row, sizeof(float) * size << is_complex);
  if (is_complex)
    kiss_fft(kept->setup, (const kiss_fft_cpx *)kept->input, (kiss_fft_cpx *)row);
  else
    kiss_fftr(kept->setup, kept->input, (kiss_fft_cpx *)row);
}

static void transform_real(const GpuflowWork *work, int y, int size) { transform(work, y, size, false); }

static void transform_complex(const GpuflowWork *work, int y, int size) { transform(work, y, size, true); }

const GpuflowPhase gpuflow_fft_phases[2] = {{"real_fft", NULL, transform_real},
                                            {"complex_fft", NULL, transform_complex}};
