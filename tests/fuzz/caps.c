/* A tensor's caps are refused with a message, or give an array of the size that they state. */
#include "plugins/caps.h"

#include "target.h"

static const struct {
  const char *name;
  guint size; /* 0 if gpuflow has no such type */
} types[] = {{"uint8", 1}, {"int8", 1},    {"uint16", 2},  {"int16", 2}, {"uint32", 4},
             {"int32", 4}, {"float32", 4}, {"float64", 8}, {"int64", 0}, {NULL, 0}};

/* The input starts with this, and the rest is the dimensions. */
typedef struct {
  gint32 frames, seconds;
  guint8 type, is_number;
} Head;

static double multiply_out(const char *dimensions) {
  g_auto(GStrv) parts = g_strsplit(dimensions, ":", -1);
  double product = 1;
  for (char **part = parts; *part; part++) product *= g_ascii_strtod(*part, NULL);
  return product;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init(NULL, NULL);
  return 0;
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size) {
  Head head;
  if (size < sizeof head) return 0;
  memcpy(&head, data, sizeof head);
  g_autofree char *text = g_utf8_make_valid((const char *)data + sizeof head, (gssize)(size - sizeof head));
  const guint type = head.type % G_N_ELEMENTS(types);
  const gint number = (gint)g_ascii_strtoll(text, NULL, 10);
  g_autoptr(GstCaps) caps = gst_caps_new_simple("other/tensors", "types", G_TYPE_STRING, types[type].name,
                                                "dimensions", G_TYPE_STRING, text, NULL);
  if (head.is_number & 1) gst_caps_set_simple(caps, "dimensions", G_TYPE_INT, number, NULL);
  if (head.seconds > 0 && head.frames > G_MININT32)
    gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, head.frames, head.seconds, NULL);

  GstGpuflowInfo info;
  g_autoptr(GError) error = NULL;
  if (!gst_gpuflow_info_from_caps(&info, caps, &error)) {
    assert_message(error, error->code == GPUFLOW_ERROR_LIMIT ? "*past the limit of*" : "A tensor's *");
    return 0;
  }
  const double samples = head.is_number & 1 ? number : multiply_out(text);
  g_assert_cmpfloat(samples, ==, info.layout.width * info.layout.height * info.layout.channels);
  g_assert_cmpfloat(samples * types[type].size, ==, info.size);
  g_assert_true(info.size > 0 && info.size <= 1UL << 31);
  g_assert_cmpint(GST_CLOCK_TIME_IS_VALID(info.duration), ==, head.frames > 0 && head.seconds > 0);
  return 0;
}
