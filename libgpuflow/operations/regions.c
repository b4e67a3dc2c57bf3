#include "operations/regions.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "engine/job.h"
#include "operations/polygons.h"

#define GPUFLOW_ROUTINE "kernels/routines/regions.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(pack)
GPUFLOW_DEFINE_PHASE(join)
GPUFLOW_DEFINE_PHASE(measure)
GPUFLOW_DEFINE_PHASE(count)
GPUFLOW_DEFINE_PHASE(list)
GPUFLOW_DEFINE_PHASE(tint)
GPUFLOW_DEFINE_PHASE(box)

#define GPUFLOW_ARITHMETIC "kernels/formulas/overlay.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(paint, 4, 1, GPUFLOW_STATELESS)

G_STATIC_ASSERT((int)MOST_REGIONS == GPUFLOW_MAX_REGIONS && (int)MOST_ZONES == GPUFLOW_MAX_ZONES);

static Polygon *polygon_at(gconstpointer settings, guint index) {
  return (Polygon *)((Settings *)settings + 1) + index;
}

static void count_watched(Settings *settings) {
  settings->watched = settings->n_ignored ? 0 : (guint32)settings->width * settings->height;
  for (int row = 0; settings->n_zones + settings->n_ignored && row < settings->height; row++) {
    for (int word = 0; word < settings->words; word++) {
      guint32 bits = bits_watched(settings, word, row);
      if (settings->n_ignored) settings->watched += count_bits(bits);
      for (guint i = 0; bits && i < settings->n_zones; i++)
        polygon_at(settings, i)->watched += count_bits(bits & bits_inside(settings, i, word, row));
    }
  }
}

/* The settings, and all that follows them. */
static GByteArray *write_settings(const Settings *settings, const GArray *zones, const GArray *ignored) {
  GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const guint8 *)settings, sizeof *settings);
  g_byte_array_set_size(bytes, bytes->len + (zones->len + ignored->len) * sizeof(Polygon));
  for (guint i = 0, n_corners = 0; i < zones->len + ignored->len; i++) {
    const GArray *numbers = (i < zones->len ? g_array_index(zones, GpuflowPolygon, i)
                                            : g_array_index(ignored, GpuflowPolygon, i - zones->len))
                                .numbers;
    *polygon_at(bytes->data, i) = (Polygon){n_corners, numbers->len / 2};
    for (guint j = 0; j < numbers->len; j += 2, n_corners++) {
      Corner corner = {g_array_index(numbers, double, j) * settings->width,
                       g_array_index(numbers, double, j + 1) * settings->height};
      g_byte_array_append(bytes, (const guint8 *)&corner, sizeof corner);
    }
  }
  for (guint i = 0; i < zones->len; i++) {
    const char *name = g_array_index(zones, GpuflowPolygon, i).name;
    polygon_at(bytes->data, i)->name = bytes->len;
    g_byte_array_append(bytes, (const guint8 *)name, strlen(name) + 1);
  }
  count_watched((Settings *)bytes->data);
  return bytes;
}

gboolean gpuflow_build_regions(GpuflowBuilder *builder, const GpuflowWatch *watch, GError **error) {
  const GpuflowLayout *mask = gpuflow_builder_layout(builder);
  g_autoptr(GArray) zones = gpuflow_polygons_parse(watch->zones, "zones", TRUE, error);
  g_autoptr(GArray) ignored = zones ? gpuflow_polygons_parse(watch->ignore, "ignore", FALSE, error) : NULL;
  if (!ignored) return FALSE;
  const guint64 pixels = mask->width * mask->height;
  if (pixels > 1U << 31) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT,
                        "Regions have a limit of 2^31 pixels an image: set report=none");
    return FALSE;
  }
  const Settings settings = {
      .width = (int)mask->width,
      .height = (int)mask->height,
      .words = (int)gpuflow_divide_up(mask->width, 32),
      .bands = (int)gpuflow_divide_up(mask->height, 2),
      /* A share that is a whole number of pixels but for its rounding counts as that number. */
      .min_area = (guint32)ceil(watch->min_area * (double)pixels * (1 - 1e-12)),
      .n_zones = zones->len,
      .n_ignored = ignored->len,
      /* At least as wide as a chroma sample. */
      .line_width = MAX(MIN(mask->width, mask->height) / 270, 2),
      .wants_updates = watch->wants_updates,
      .trigger = watch->trigger,
      .hold = watch->hold};
  g_autoptr(GByteArray) bytes = write_settings(&settings, zones, ignored);
  gpuflow_builder_routine(
      builder, &(GpuflowRoutine){bytes->data, bytes->len,
                                 count_words(&settings) * (sizeof(Word) + RUNS_IN_WORD * sizeof(Node)),
                                 sizeof(Findings), !watch->reports, .passes_on = !watch->draws});
  const GpuflowPhase *on_words[] = {&pack_phase, &join_phase, &measure_phase, &count_phase};
  for (guint i = 0; i < G_N_ELEMENTS(on_words); i++)
    gpuflow_builder_phase(builder, on_words[i], (GpuflowGrid){settings.words, settings.bands});
  gpuflow_builder_phase(builder, &list_phase, (GpuflowGrid){MOST_REGIONS, 1});
  if (!watch->draws) return TRUE;
  gpuflow_builder_phase(builder, &tint_phase, (GpuflowGrid){gpuflow_divide_up(mask->width, 4), mask->height});
  gpuflow_builder_phase(builder, &box_phase, (GpuflowGrid){MAX(mask->width, mask->height), MOST_REGIONS});
  return TRUE;
}

void gpuflow_build_overlay(GpuflowBuilder *builder) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const GpuflowFormat *format = &layout->format;
  const double full = gpuflow_type_is_float(format->type) ? 1 : gpuflow_format_highest(format),
               level = ldexp(1, format->depth - 8);
  /* Red and green; with no colours, both are white. */
  const double rgb[2][4] = {{full, 0, 0, full}, {0, full, 0, full}};
  const double yuv[2][4] = {{81 * level, 90 * level, 240 * level}, {145 * level, 54 * level, 34 * level}};
  const double(*colours)[4] = format->components[0].role == GPUFLOW_ROLE_LUMA  ? yuv
                              : layout->channels == 3 || layout->channels == 4 ? rgb
                                                                               : NULL;
  for (guint i = 0; i < format->n_components; i++) {
    if (format->components[i].role == GPUFLOW_ROLE_ALPHA) continue;
    GpuflowCall call = {&paint_formula,
                        {gpuflow_builder_input(builder, i), gpuflow_builder_operand(builder, i, TRUE)},
                        {MARK_BOX},
                        .rounds = TRUE};
    for (guint j = 0; j < 2; j++)
      call.inputs[2 + j] = gpuflow_builder_constant(builder, i, full, colours ? colours[j] : NULL);
    gpuflow_builder_output(builder, i, gpuflow_builder_apply(builder, &call));
  }
}

gboolean gpuflow_report_wait_changes(GpuflowReport *report, GpuflowChanges *changes, GError **error) {
  const GPtrArray *phases = report->program->phases;
  if (!phases || phases->pdata[0] != &pack_phase) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The report is not one of changes");
    return FALSE;
  }
  if (!gpuflow_job_wait(report->job, error)) return FALSE;
  const Settings *settings = report->program->routine.settings;
  const Findings *findings = (const Findings *)report->job->nodes[report->node].tallies;
  *changes =
      (GpuflowChanges){MAX(settings->n_zones, 1), .is_learning = report->is_learning,
                       .wants_updates = (gboolean)settings->wants_updates, settings->trigger, settings->hold};
  for (guint i = 0; i < changes->n_zones; i++) {
    guint32 watched = settings->n_zones ? polygon_at(settings, i)->watched : settings->watched;
    changes->zones[i] =
        (GpuflowZone){settings->n_zones ? (const char *)settings + polygon_at(settings, i)->name : NULL,
                      (double)findings->changed[i] / MAX(watched, 1)};
  }
  for (const Extent *box = findings->regions; box < findings->regions + MOST_REGIONS && box->area; box++)
    changes->regions[changes->n_regions++] = (GpuflowChangedRegion){box->left,
                                                                    box->top,
                                                                    box->right - box->left + 1,
                                                                    box->bottom - box->top + 1,
                                                                    box->area,
                                                                    settings->n_zones ? box->zones : 1};
  return TRUE;
}
