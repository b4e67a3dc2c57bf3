#include <gpuflow/layout.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"

G_STATIC_ASSERT(sizeof(GpuflowLayout) ==
                sizeof(GpuflowFormat) + 20); /* no padding, so memcmp() compares it */

static GpuflowLayout one_component(GpuflowKind kind, GpuflowType type, guint64 width, guint32 height,
                                   guint32 channels) {
  guint8 size = gpuflow_type_size(type);
  return (GpuflowLayout){
      .format = {.kind = kind,
                 .type = type,
                 .depth = type == GPUFLOW_U10_HIGH ? 10 : 8 * size,
                 .n_components = 1,
                 .components = {{.step = size}}},
      .channels = channels,
      .width = width,
      .height = height,
  };
}

GpuflowLayout gpuflow_layout_image(GpuflowType type, guint32 width, guint32 height, guint32 channels,
                                   gboolean planar) {
  GpuflowLayout layout = one_component(GPUFLOW_IMAGE, type, width, height, channels);
  if (channels > GPUFLOW_MAX_COMPONENTS) {
    layout.format.weave = planar ? GPUFLOW_WEAVE_STACKED : GPUFLOW_WEAVE_INTERLEAVED;
    return layout;
  }
  guint8 size = gpuflow_type_size(type);
  layout.format.n_components = channels;
  for (guint i = 0; i < channels; i++)
    layout.format.components[i] = planar ? (GpuflowComponent){.plane = i, .step = size}
                                         : (GpuflowComponent){.offset = i * size, .step = channels * size};
  return layout;
}

GpuflowLayout gpuflow_layout_signal(GpuflowType type, guint64 frames, guint32 channels, gboolean planar) {
  GpuflowLayout layout = one_component(GPUFLOW_SIGNAL, type, frames, 1, channels);
  if (channels > 1) layout.format.weave = planar ? GPUFLOW_WEAVE_STACKED : GPUFLOW_WEAVE_INTERLEAVED;
  return layout;
}

static guint64 grid_columns(const GpuflowLayout *layout) {
  return layout->width * (layout->format.weave == GPUFLOW_WEAVE_INTERLEAVED ? layout->channels : 1);
}

static guint32 grid_rows(const GpuflowLayout *layout) {
  return layout->height * (layout->format.weave == GPUFLOW_WEAVE_STACKED ? layout->channels : 1);
}

GpuflowLayout gpuflow_layout_mask(const GpuflowLayout *layout) {
  if (layout->format.kind == GPUFLOW_SIGNAL) return *layout;
  GpuflowLayout mask = one_component(GPUFLOW_IMAGE, GPUFLOW_U8, grid_columns(layout), grid_rows(layout), 1);
  mask.format.padded = TRUE;
  return mask;
}

gboolean gpuflow_layout_check(const GpuflowLayout *layout, GError **error) {
  /* More than any memory holds, and few enough that no size in bytes overflows. */
  const guint64 max_samples = G_GUINT64_CONSTANT(1) << 48;
  guint64 samples, stacked = layout->format.weave == GPUFLOW_WEAVE_STACKED ? layout->channels : 1;
  if (layout->format.type > GPUFLOW_F64 || layout->format.n_components > GPUFLOW_MAX_COMPONENTS)
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                        "The layout's format is not one of gpuflow's");
  else if (!layout->width || !layout->height || !layout->channels || !layout->format.n_components)
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The layout has no samples");
  else if (layout->channels > GPUFLOW_MAX_CHANNELS)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT, "%u channels or planes are past the limit of %d",
                layout->channels, GPUFLOW_MAX_CHANNELS);
  else if (layout->format.kind == GPUFLOW_IMAGE && MAX(layout->width, layout->height) > GPUFLOW_MAX_SIDE)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT,
                "An image of %" G_GUINT64_FORMAT "x%u is past the limit of %d samples a side", layout->width,
                layout->height, GPUFLOW_MAX_SIDE);
  else if (!g_uint64_checked_mul(&samples, layout->width, (guint64)layout->channels * layout->height) ||
           samples > max_samples || stacked * layout->height > G_MAXINT32)
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT,
                        "The array is past the limit of 2^48 samples in 2^31 rows");
  else
    return TRUE;
  return FALSE;
}

gboolean gpuflow_layout_equal(const GpuflowLayout *a, const GpuflowLayout *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

char *gpuflow_layout_describe(const GpuflowLayout *layout) {
  static const char *const types[] = {"uint8",  "int8",  "uint16",  "big-endian uint16",
                                      "uint10", "int16", "float32", "int24",
                                      "uint32", "int32", "float64"};
  const GpuflowFormat *format = &layout->format;
  const GpuflowComponent *second = &format->components[1];
  GString *text = g_string_new(NULL);
  if (format->kind == GPUFLOW_IMAGE)
    g_string_printf(text, "an image of %" G_GUINT64_FORMAT "x%u", layout->width, layout->height);
  else
    g_string_printf(text, "a signal of %" G_GUINT64_FORMAT " frames", layout->width);
  if (layout->rate) g_string_append_printf(text, " at %u Hz", layout->rate);
  if (second->role == GPUFLOW_ROLE_CHROMA)
    g_string_append_printf(text, " in YUV 4:%s", second->y_shift ? "2:0" : second->x_shift ? "2:2" : "4:4");
  else if (format->weave == GPUFLOW_WEAVE_MOSAIC)
    g_string_append(text, " in Bayer");
  else
    g_string_append_printf(text, " with %u channel%s", layout->channels, layout->channels == 1 ? "" : "s");
  g_string_append_printf(text, " of %s", types[format->type]);
  return g_string_free(text, FALSE);
}

void gpuflow_layout_measure(const GpuflowLayout *layout, GpuflowGeometry *geometry) {
  const GpuflowFormat *format = &layout->format;
  *geometry = (GpuflowGeometry){.columns = grid_columns(layout), .rows = grid_rows(layout)};
  guint y_shift = 0;
  for (guint i = 0; i < format->n_components; i++) {
    const GpuflowComponent *component = &format->components[i];
    GpuflowPlane *plane = &geometry->planes[component->plane];
    gsize row_bytes = gpuflow_shift_up(geometry->columns, component->x_shift) * component->step;
    plane->row_bytes = MAX(plane->row_bytes, row_bytes);
    plane->rows = gpuflow_shift_up(geometry->rows, component->y_shift);
    geometry->n_planes = MAX(geometry->n_planes, component->plane + 1U);
    y_shift |= component->y_shift;
  }
  for (guint i = 0; i < geometry->n_planes; i++) {
    GpuflowPlane *plane = &geometry->planes[i];
    gboolean even_rows = y_shift && (i == 0 || format->interlaced);
    plane->offset = geometry->size;
    plane->pitch = gpuflow_round_up(plane->row_bytes, format->padded ? 4 : 1);
    plane->size = plane->pitch * gpuflow_round_up(plane->rows, even_rows ? 2 : 1);
    geometry->size += plane->size;
  }
}

double gpuflow_format_lowest(const GpuflowFormat *format) {
  if (gpuflow_type_is_float(format->type)) return -INFINITY;
  return gpuflow_type_is_signed_integer(format->type) ? -ldexp(1, format->depth - 1) : 0;
}

double gpuflow_format_highest(const GpuflowFormat *format) {
  if (gpuflow_type_is_float(format->type)) return INFINITY;
  return gpuflow_format_lowest(format) + ldexp(1, format->depth) - 1;
}
