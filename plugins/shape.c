#include "shape.h"

#include <gst/video/video.h>
#include <math.h>
#include <string.h>

#include "formats.h"

static gboolean is_tensor(const GstStructure *structure) {
  return gst_structure_has_name(structure, "other/tensors");
}

/* Takes the structure. */
static GstCaps *on_device(GstStructure *structure) {
  GstCaps *caps = gst_caps_new_full(structure, NULL);
  gst_caps_set_features_simple(caps, gst_caps_features_from_string(GST_GPUFLOW_CAPS_FEATURE));
  return caps;
}

static gboolean read_layout(const GstCaps *caps, GpuflowLayout *layout) {
  GstGpuflowInfo info;
  if (!gst_caps_is_fixed(caps) || !gst_gpuflow_info_from_caps(&info, caps, NULL)) return FALSE;
  *layout = info.layout;
  return TRUE;
}

/* The same stream in a format, with the colorimetry that downstream names for it, or else the one that suits
 * it. */
static GstCaps *in_format(const GstCaps *input, const GpuflowLayout *layout, const char *format,
                          GstCaps *theirs) {
  GstStructure *structure = gst_gpuflow_format_describe(format, gst_caps_get_structure(input, 0), layout);
  if (!structure) return NULL;
  GstCaps *caps = on_device(structure);
  g_autoptr(GstCaps) open = gst_caps_copy(caps);
  gst_structure_remove_field(gst_caps_get_structure(open, 0), "colorimetry");
  if (gst_caps_can_intersect(caps, theirs) && gst_structure_has_field(structure, "colorimetry")) return caps;
  g_autoptr(GstCaps) both = gst_caps_intersect_full(theirs, open, GST_CAPS_INTERSECT_FIRST);
  GstStructure *first = gst_caps_is_empty(both) ? NULL : gst_caps_get_structure(both, 0);
  if (!first || !gst_structure_has_field(first, "colorimetry")) return caps;
  gst_structure_fixate_field(first, "colorimetry");
  gst_caps_set_value(caps, "colorimetry", gst_structure_get_value(first, "colorimetry"));
  return caps;
}

/* What converting would lose, and far behind that what it would add for nothing. Negative if it can't be
 * done. */
static int count_loss(const GpuflowLayout *from, const GpuflowLayout *to) {
  const GpuflowFormat *a = &from->format, *b = &to->format;
  const gboolean was_bayer = a->weave == GPUFLOW_WEAVE_MOSAIC, is_bayer = b->weave == GPUFLOW_WEAVE_MOSAIC;
  if (a->kind != b->kind || from->width != to->width || from->height != to->height || was_bayer != is_bayer ||
      memcmp(a->mosaic, b->mosaic, 4) != 0)
    return -1;
  const int changes[] = {
      ((int)MIN(from->channels, 3) - (int)MIN(to->channels, 3)) * 64,
      a->depth - b->depth,
      (a->has_alpha - b->has_alpha) * 4,
      (b->components[1].x_shift + b->components[1].y_shift - a->components[1].x_shift -
       a->components[1].y_shift) *
          2,
  };
  int loss = (a->components[0].role != b->components[0].role) * 256 + (a->type != b->type);
  for (guint i = 0; i < G_N_ELEMENTS(changes); i++) loss += changes[i] > 0 ? 512 * changes[i] : -changes[i];
  return loss;
}

/* Takes `caps`, which may be NULL. */
static void consider(GstCaps *caps, const GpuflowLayout *input, GstCaps *theirs, GstCaps **best, int *least) {
  g_autoptr(GstCaps) candidate = caps;
  GpuflowLayout layout;
  const int loss = caps && gst_caps_can_intersect(caps, theirs) && read_layout(caps, &layout)
                       ? count_loss(input, &layout)
                       : -1;
  if (loss < 0 || (*best && loss >= *least)) return;
  gst_caps_replace(best, caps);
  *least = loss;
}

static GstCaps *choose_format(const GstCaps *input, const GpuflowLayout *layout, GstCaps *theirs) {
  if (gst_caps_can_intersect(input, theirs)) return gst_caps_copy(input);
  GstCaps *best = NULL;
  int least = 0;
  for (const char *const *name = gst_gpuflow_format_names(); *name; name++)
    consider(in_format(input, layout, *name, theirs), layout, theirs, &best, &least);
  /* Tensors of other types have no name. */
  for (guint i = 0; i < gst_caps_get_size(theirs); i++) {
    if (!is_tensor(gst_caps_get_structure(theirs, i))) continue;
    GstStructure *tensor = gst_gpuflow_tensor_describe(gst_caps_get_structure(input, 0), layout);
    const GValue *type = gst_structure_get_value(gst_caps_get_structure(theirs, i), "types");
    const GValue *dimensions = gst_structure_get_value(gst_caps_get_structure(theirs, i), "dimensions");
    if (type) gst_structure_set_value(tensor, "types", type);
    if (dimensions) gst_structure_set_value(tensor, "dimensions", dimensions);
    consider(gst_caps_fixate(on_device(tensor)), layout, theirs, &best, &least);
  }
  return best ? best : gst_caps_copy(input);
}

/* The size that downstream takes which is nearest to the input's, or to its shape if only one side is set. */
static GpuflowLayout choose_size(const GstCaps *input, GpuflowLayout layout, GstCaps *theirs) {
  g_autoptr(GstCaps) open = gst_caps_copy(input);
  gst_structure_remove_fields(gst_caps_get_structure(open, 0), "width", "height", "pixel-aspect-ratio",
                              "dimensions", NULL);
  g_autoptr(GstCaps) both = gst_caps_intersect_full(theirs, open, GST_CAPS_INTERSECT_FIRST);
  if (gst_caps_is_empty(both) || gst_caps_can_intersect(input, theirs)) return layout;
  GstStructure *size = gst_caps_get_structure(both = gst_caps_truncate(both), 0);
  if (is_tensor(size)) {
    read_layout(both = gst_caps_fixate(both), &layout);
    return layout;
  }
  const double shape = (double)layout.width / layout.height;
  gint width = (gint)layout.width, height = (gint)layout.height;
  if (gst_structure_get_int(size, "height", &height)) width = (gint)CLAMP(round(height * shape), 1, G_MAXINT);
  gst_structure_fixate_field_nearest_int(size, "width", width);
  gst_structure_get_int(size, "width", &width);
  height = (gint)CLAMP(round(width / shape), 1, G_MAXINT);
  gst_structure_fixate_field_nearest_int(size, "height", height);
  gst_structure_get_int(size, "height", &height);
  layout.width = width, layout.height = height;
  return layout;
}

/* A picture whose shape is off by less than a pixel keeps the pixels' shape too. */
static void undo_stretch(GstCaps **caps, const GpuflowPlacement *at, GstCaps *theirs) {
  const gint64 wide = (gint64)at->from_x.count * at->to_y.count,
               tall = (gint64)at->to_x.count * at->from_y.count;
  g_autoptr(GstCaps) stretched = gst_caps_copy(*caps);
  gint n = 1, d = 1;
  gst_structure_get_fraction(gst_caps_get_structure(stretched, 0), "pixel-aspect-ratio", &n, &d);
  if (ABS(wide - tall) <= MAX(at->from_x.count, at->from_y.count) || at->to_x.count < at->width ||
      at->to_y.count < at->height ||
      !gst_util_fraction_multiply(n, d, (gint)at->from_x.count, (gint)at->to_x.count, &n, &d) ||
      !gst_util_fraction_multiply(n, d, (gint)at->to_y.count, (gint)at->from_y.count, &n, &d))
    return;
  gst_caps_set_simple(stretched, "pixel-aspect-ratio", GST_TYPE_FRACTION, n, d, NULL);
  if (gst_caps_can_intersect(stretched, theirs)) gst_caps_replace(caps, stretched);
}

static GstCaps *in_size(GpuflowStep *step, const GstCaps *input, const GpuflowLayout *to, GstCaps *theirs) {
  const GstStructure *old = gst_caps_get_structure(input, 0);
  GpuflowPlacement placement;
  if (!gpuflow_step_get_placement(step, &placement)) return gst_caps_copy(input);
  if (is_tensor(old)) return on_device(gst_gpuflow_tensor_describe(old, to));
  g_autofree char *format = g_strdup(gst_structure_get_string(old, "format"));
  for (guint i = 0; to->format.weave == GPUFLOW_WEAVE_MOSAIC && i < 4; i++)
    format[i] = "rgb"[to->format.mosaic[i]];
  GstCaps *caps = gst_caps_copy(input);
  gst_caps_set_simple(caps, "format", G_TYPE_STRING, format, "width", G_TYPE_INT, (gint)to->width, "height",
                      G_TYPE_INT, (gint)to->height, NULL);
  /* Where caps name no colorimetry, it goes by the height. */
  g_autofree char *colours = gst_gpuflow_format_colorimetry(old),
                  *implied = gst_gpuflow_format_colorimetry(gst_caps_get_structure(caps, 0));
  if (g_strcmp0(colours, implied) != 0)
    gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING, colours, NULL);
  undo_stretch(&caps, &placement, theirs);
  return caps;
}

static gboolean describes(const GstCaps *caps, const GpuflowLayout *layout) {
  GpuflowLayout theirs;
  return caps && read_layout(caps, &theirs) && gpuflow_layout_equal(&theirs, layout);
}

static gboolean check_result(const GstCaps *caps, const GpuflowLayout *layout, const GstCaps *theirs,
                             GError **error) {
  GstGpuflowInfo info;
  if (caps && !gst_gpuflow_info_from_caps(&info, caps, error)) return FALSE;
  if (describes(caps, layout) && gst_caps_can_intersect(caps, theirs)) return TRUE;
  g_autofree char *ours = gpuflow_layout_describe(layout);
  if (describes(caps, layout))
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "Downstream does not take its result, %s in the format %s: put gpuconvert or gpuscale after "
                "it, or gpudebayer for Bayer",
                ours,
                gst_structure_get_string(gst_caps_get_structure(caps, 0),
                                         is_tensor(gst_caps_get_structure(caps, 0)) ? "types" : "format"));
  else
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "Its result, %s, would read as another shape in a tensor's dimensions. That needs two rows, "
                "and for planes five columns",
                ours);
  return FALSE;
}

gboolean gst_gpuflow_shape_check_format(const char *format, GError **error) {
  if (!format || !*format || g_strv_contains(gst_gpuflow_format_names(), format)) return TRUE;
  g_autofree char *names = g_strjoinv(", ", (char **)gst_gpuflow_format_names());
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "\"%s\" is not a format. They are: %s", format,
              names);
  return FALSE;
}

GstCaps *gst_gpuflow_shape_negotiate(GpuflowStep *step, const GpuflowOperation *operation, GstPad *src,
                                     const GstCaps *input, const char *format, GError **error) {
  GpuflowLayout from, wanted, to;
  if (!gst_gpuflow_shape_check_format(format, error) || !read_layout(input, &from)) return NULL;
  g_autoptr(GstCaps) theirs = gst_pad_peer_query_caps(src, NULL), caps = NULL;
  wanted = operation->negotiates && operation->result == GPUFLOW_RESULT_RESIZED &&
                   from.format.kind == GPUFLOW_IMAGE
               ? choose_size(input, from, theirs)
               : from;
  if (operation->takes_format) {
    caps = format && *format       ? in_format(input, &from, format, theirs)
           : operation->negotiates ? choose_format(input, &from, theirs)
                                   : gst_caps_copy(input);
    GstGpuflowInfo info;
    if (!caps)
      g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "%s is not a format of %s", format,
                  from.format.kind == GPUFLOW_IMAGE ? "images" : "signals");
    if (!caps || !gst_gpuflow_info_from_caps(&info, caps, error)) return NULL;
    wanted = info.layout;
  }
  gpuflow_step_want(step, &wanted);
  if (!gpuflow_step_prepare(step, &from, &to, error)) return NULL;
  if (operation->result == GPUFLOW_RESULT_RESIZED) caps = in_size(step, input, &to, theirs);
  for (const char *const *name = gst_gpuflow_format_names();
       *name && operation->result != GPUFLOW_RESULT_RESIZED && !describes(caps, &to); name++)
    gst_caps_take(&caps, in_format(input, &from, *name, theirs));
  return check_result(caps, &to, theirs, error) ? g_steal_pointer(&caps) : NULL;
}
